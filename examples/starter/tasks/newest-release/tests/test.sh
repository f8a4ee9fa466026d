#!/usr/bin/env bash

newest() { printf '%s\n' "$@" | bash bin/newest-release.sh; }

check_parts_are_numbers() {
	[[ $(newest v1.9.2 v1.10.0 v1.8.11) == v1.10.0 &&
		$(newest v10.0.0 v9.30.30) == v10.0.0 &&
		$(newest v4.2.9 v4.2.10 v4.1.2000) == v4.2.10 ]]
}

check_other_tags_are_skipped() {
	[[ $(newest v2.0.0-rc1 v1.4.0 v3.1 vendor-sync 9.9.9 v5.0.0.1 xv7.0.0) == v1.4.0 ]]
}

check_no_release_stops_the_deploy() {
	local out
	out=$(newest nightly v2.0.0-rc1)
	[[ $? == 1 && -z $out ]] || return
	out=$(bash bin/newest-release.sh </dev/null)
	[[ $? == 1 && -z $out ]]
}

reward=1
for check in $(compgen -A function check_); do
	(cd /app && "$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
