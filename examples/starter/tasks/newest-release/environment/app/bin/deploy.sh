#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(bash bin/newest-release.sh <tags.txt)
echo "deploying $version"
