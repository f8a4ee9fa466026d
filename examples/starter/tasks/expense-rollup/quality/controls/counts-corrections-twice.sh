#!/usr/bin/env bash
set -euo pipefail
sed -i 's/last\[$1\]/last[NR]/' bin/rollup.sh
bash bin/rollup.sh data/expenses.csv >out/summary.csv
