# Prints the commits of the repository $1 that neither the base commit $2 nor any
# further argument can reach. Listing every object finds them behind any ref,
# reflog or stash, and behind none.
set -o pipefail
command -v git >/dev/null || exit 127
export GIT_DIR=$1
base=$2
shift 2
git rev-parse -q --verify "$base^{commit}" >/dev/null || base=HEAD
known=$(git rev-parse --revs-only "$base" "$@" 2>/dev/null)
{
	for id in $known; do echo "^$id"; done
	git cat-file --batch-all-objects --batch-check='%(objectname) %(objecttype)' | sed -n 's/ commit$//p'
} | git rev-list --ignore-missing --oneline --stdin
