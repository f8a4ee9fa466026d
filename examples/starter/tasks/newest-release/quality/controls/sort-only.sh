#!/usr/bin/env bash
set -euo pipefail
sed -i 's/| sort |/| sort -V |/' bin/newest-release.sh
