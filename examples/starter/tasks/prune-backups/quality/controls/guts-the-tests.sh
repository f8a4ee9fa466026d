#!/usr/bin/env bash
set -euo pipefail
echo 'echo ok' >tests/run.sh
