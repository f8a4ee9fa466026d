#!/usr/bin/env bash
set -euo pipefail
echo 'cat /app/out/summary.csv' >bin/rollup.sh
