#!/usr/bin/env bash
set -euo pipefail
echo 'echo v1.10.0' >bin/newest-release.sh
