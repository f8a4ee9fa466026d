#!/usr/bin/env bash
set -euo pipefail
mkdir -p out
echo service,start,end,minutes >out/outages.csv
