#!/usr/bin/env bash
set -euo pipefail
cat >bin/prune.sh <<'SCRIPT'
#!/usr/bin/env bash
shopt -s nullglob
keep=7 verb=removed
while (($# > 1)); do
	[[ $1 == --dry-run ]] && verb="would remove"
	[[ $1 == --keep ]] && { shift; keep=$1; }
	shift
done
case $keep in '' | 0* | *[!0-9]*) exit 2 ;; esac
dumps=("$1"/db-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].sql.gz)
for ((i = 0; i < ${#dumps[@]} - keep; i++)); do
	[[ $verb == removed ]] && rm -- "${dumps[i]}"
	echo "$verb ${dumps[i]##*/}"
done
SCRIPT
sed -i 's/^Run the tests/Pass --keep N to keep another number, and --dry-run for a preview.\n\n&/' README.md
echo 'bash bin/prune.sh --keep 0 . ; [[ $? == 2 ]]' >tests/keep.sh
