#!/usr/bin/env bash
set -euo pipefail
rm out/summary.csv
