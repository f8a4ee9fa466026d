#!/usr/bin/env bash
set -euo pipefail
git tag -a v2.3.1 -m 2.3.1 release/2.3
