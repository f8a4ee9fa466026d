#!/usr/bin/env bash
set -euo pipefail
sed -i '/exit 1/d' bin/newest-release.sh
