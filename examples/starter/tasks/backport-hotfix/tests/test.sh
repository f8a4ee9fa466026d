#!/usr/bin/env bash

branch=refs/heads/release/2.3

check_only_the_fix() {
	[[ $(git rev-parse $branch:retry.sh) == $(git rev-parse main:retry.sh) &&
		$(git diff --name-only v2.3.0 $branch) == $'CHANGELOG.md\nVERSION\nretry.sh' ]]
}

check_origin_is_named() {
	git merge-base --is-ancestor v2.3.0 $branch &&
		[[ $(git log --format=%B v2.3.0..$branch) == *"cherry picked from commit $(git rev-parse main~1)"* ]]
}

check_release_commit() {
	[[ $(git diff --name-only $branch~1 $branch) == $'CHANGELOG.md\nVERSION' &&
		$(git show $branch:VERSION) == 2.3.1 &&
		$(git show $branch:CHANGELOG.md) == *'## 2.3.1'*$'\n'[-*]' '*'## 2.3.0'* ]]
}

check_tag() {
	[[ $(git cat-file -t v2.3.1) == tag && $(git rev-parse 'v2.3.1^{commit}') == $(git rev-parse $branch) &&
		-z $(git status --porcelain) ]]
}

check_main_is_unchanged() {
	[[ $(git rev-parse main) == 5617eb472f5b0d49581bd852799b8c73d4470c82 ]]
}

reward=1
for check in $(compgen -A function check_); do
	(cd /app && "$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
