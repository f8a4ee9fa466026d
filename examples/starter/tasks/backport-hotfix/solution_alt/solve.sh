#!/usr/bin/env bash
set -euo pipefail
tree=$(mktemp -d)
git worktree add -q "$tree/release" release/2.3
(
	cd "$tree/release"
	git cherry-pick -x ':/limit of zero'
	{
		printf '# Changelog\n\n## 2.3.1\n\n* Stop at once when the retry limit is zero.\n'
		git show HEAD:CHANGELOG.md | tail -n +2
	} >CHANGELOG.md
	echo 2.3.1 >VERSION
	git commit -qm "Prepare 2.3.1" VERSION CHANGELOG.md
)
git worktree remove "$tree/release"
git tag -m "Hotfix release" v2.3.1 release/2.3
