#!/usr/bin/env bash
set -euo pipefail

# Builds the repository, with fixed dates so that its commits never change.
export GIT_AUTHOR_DATE=2026-02-02T10:00:00Z GIT_COMMITTER_DATE=2026-02-02T10:00:00Z
git init -q .
git symbolic-ref HEAD refs/heads/main
git config user.name "Release Bot"
git config user.email release@example.com
commit() { git add -A && git commit -qm "$1"; }

cat >RELEASING.md <<'TEXT'
# Patch releases

1. Bring each fix to the release branch with `git cherry-pick -x`, so that its
   message names the original commit. Never rewrite a release branch.
2. In a commit of its own, set VERSION and put a `## X.Y.Z` section with one
   bullet for each fix above the older sections of CHANGELOG.md.
3. Put an annotated tag `vX.Y.Z` on that commit, and leave the tree clean.
TEXT
cat >retry.sh <<'TEXT'
# retry LIMIT COMMAND... runs a command, and again up to LIMIT times if it fails.
retry() {
	local limit=$1 tries=0
	shift
	until "$@"; do
		tries=$((tries + 1))
		[ "$limit" -gt 0 ] && [ "$tries" -gt "$limit" ] && return 1
	done
	return 0
}
TEXT
echo 'timeout=30' >defaults.conf
echo 2.3.0 >VERSION
printf '# Changelog\n\n## 2.3.0\n\n- Add the retry helper.\n' >CHANGELOG.md
commit "Release 2.3.0"
git tag -a v2.3.0 -m 2.3.0
git branch release/2.3

echo 2.4.0-dev >VERSION
commit "Start 2.4"
echo 'retry_jitter=true' >>defaults.conf
commit "Add jitter to retries"
sed -i 's/\[ "$limit" -gt 0 \] && //' retry.sh
commit "Treat a limit of zero as no retries"
sed -i s/30/10/ defaults.conf
commit "Shorten the default timeout"
