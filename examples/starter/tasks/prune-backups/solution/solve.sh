#!/usr/bin/env bash
set -euo pipefail
cat >bin/prune.sh <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail

# Deletes all but the newest dumps in a folder.
usage() { echo "usage: prune.sh [--keep N] [--dry-run] DIR" >&2; exit 2; }

keep=7 dry_run=false
while [[ ${1-} == --* ]]; do
	case $1 in
	--keep) keep=${2-}; shift 2 || usage ;;
	--dry-run) dry_run=true; shift ;;
	*) usage ;;
	esac
done
[[ $# == 1 && $keep =~ ^[1-9][0-9]*$ ]] || usage

cd "$1"
ls | sed -nE '/^db-[0-9]{4}-[0-9]{2}-[0-9]{2}\.sql\.gz$/p' | sort | head -n "-$keep" | while read -r name; do
	if $dry_run; then
		echo "would remove $name"
	else
		rm -- "$name"
		echo "removed $name"
	fi
done
SCRIPT
cat >>README.md <<'TEXT'

## Options

- `--keep N` keeps the N newest dumps instead of seven.
- `--dry-run` lists what would be removed, and removes nothing.
TEXT
