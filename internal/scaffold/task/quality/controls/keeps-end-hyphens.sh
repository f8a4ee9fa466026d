#!/usr/bin/env bash
# Runs after the reference solution, and spoils it in one way.
set -euo pipefail
sed -i 's#; s/^-|-$//g##' slug.sh
