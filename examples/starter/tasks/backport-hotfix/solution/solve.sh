#!/usr/bin/env bash
set -euo pipefail
git checkout -q release/2.3
git cherry-pick -x "$(git log --format=%H -1 main -- retry.sh)"
echo 2.3.1 >VERSION
sed -i 's/^## 2.3.0/## 2.3.1\n\n- A retry limit of 0 no longer retries for ever.\n\n&/' CHANGELOG.md
git commit -qam "Release 2.3.1"
git tag -a v2.3.1 -m 2.3.1
