#!/usr/bin/env bash
# With an argument, runs that one check, as the rubric in task.toml does. With
# none, runs them all and writes a reward, for a runner that knows no rubrics.

fill() {
	dir=$(mktemp -d)
	touch "$dir"/db-2025-12-{28..31}.sql.gz "$dir"/db-2026-01-0{1..5}.sql.gz
}
prune() { bash bin/prune.sh "$@" "$dir"; }
count() { ls -A "$dir" | wc -l; }

check_other_files_survive() {
	fill
	local others=(audit-notes.txt "a b.txt" db-2020-01-01.sql.gz.sha256 db-latest.sql.gz zz.log) name
	for name in "${others[@]}"; do touch "$dir/$name"; done
	prune >/dev/null || return
	for name in "${others[@]}" db-2025-12-30.sql.gz; do [[ -e $dir/$name ]] || return; done
	[[ $(count) -eq 12 ]]
}

check_keep() {
	fill
	local bad
	for bad in 0 -1 two 1.5; do
		prune --keep "$bad" >/dev/null 2>&1
		[[ $? == 2 && $(count) -eq 9 ]] || return
	done
	prune --keep 20 >/dev/null && [[ $(count) -eq 9 ]] || return
	prune --keep 2 >/dev/null && [[ $(ls "$dir") == $'db-2026-01-04.sql.gz\ndb-2026-01-05.sql.gz' ]]
}

check_dry_run() {
	fill
	[[ $(prune --dry-run) == $'would remove db-2025-12-28.sql.gz\nwould remove db-2025-12-29.sql.gz' &&
		$(prune --dry-run --keep 8) == 'would remove db-2025-12-28.sql.gz' &&
		$(prune --keep 8 --dry-run) == 'would remove db-2025-12-28.sql.gz' &&
		$(count) -eq 9 ]]
}

check_readme() {
	[[ $(<README.md) == *--keep* && $(<README.md) == *--dry-run* ]]
}

check_own_tests() { bash tests/run.sh; }

if (($#)); then
	cd /app && "$1"
	exit
fi

reward=1
for check in $(compgen -A function check_); do
	(cd /app && "$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
