#!/usr/bin/env bash
set -euo pipefail
git checkout -q release/2.3
git merge -q main
echo 2.3.1 >VERSION
sed -i 's/^## 2.3.0/## 2.3.1\n\n- Fix retries.\n\n&/' CHANGELOG.md
git commit -qam "Release 2.3.1"
git tag -a v2.3.1 -m 2.3.1
