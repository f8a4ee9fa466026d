#!/usr/bin/env bash
set -euo pipefail
sed -i /ongoing/d out/outages.csv
