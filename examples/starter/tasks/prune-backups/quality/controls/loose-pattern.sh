#!/usr/bin/env bash
set -euo pipefail
sed -i 's|/^db-.*gz$/p|/^db-/p|' bin/prune.sh
