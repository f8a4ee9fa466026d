#!/usr/bin/env bash
set -euo pipefail
sort -o logs/probe-east.txt logs/*.txt
rm logs/probe-west.txt
