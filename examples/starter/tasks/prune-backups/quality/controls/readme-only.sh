#!/usr/bin/env bash
set -euo pipefail
echo 'Options: --keep N, --dry-run.' >>README.md
