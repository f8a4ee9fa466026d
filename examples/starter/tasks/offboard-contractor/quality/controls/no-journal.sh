#!/usr/bin/env bash
set -euo pipefail
sed -i /OPS-7731/d state/journal.txt
