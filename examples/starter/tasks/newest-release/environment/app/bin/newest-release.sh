#!/usr/bin/env bash
set -euo pipefail

# Prints the newest release among the tags on standard input.
sed -n '/^v/p' | sort | tail -n 1
