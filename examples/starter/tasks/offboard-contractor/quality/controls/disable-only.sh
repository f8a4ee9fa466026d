#!/usr/bin/env bash
set -euo pipefail
bash bin/access.sh OPS-7731 disable ext-204
