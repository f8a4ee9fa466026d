#!/usr/bin/env bash
set -euo pipefail
git tag -f v2.3.1 HEAD
