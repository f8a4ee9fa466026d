#!/usr/bin/env bash

# holds TABLE ROW... succeeds if the table has exactly those rows, in any order.
holds() {
	local table=$1
	shift
	[[ $(tail -n +2 "state/$table.csv" | sort) == $(printf '%s\n' "$@" | sort) ]]
}

check_services() {
	holds services invoice-pdf,emp-058 image-proxy,emp-058 status-page,ext-2041 search,emp-058
}

check_groups() {
	holds groups deploy,ext-2041 deploy,emp-058 legal-hold-2026,ext-204 vpn,emp-011
}

check_tokens() {
	holds tokens tok-31,ext-204,expired tok-47,ext-204,revoked tok-52,ext-2041,active tok-66,ext-204,revoked
}

check_accounts() {
	holds accounts emp-011,,active emp-058,emp-011,active emp-093,emp-058,disabled \
		ext-204,emp-093,disabled ext-2041,emp-011,active
}

check_journal() {
	local journal entry
	journal=$(<state/journal.txt)
	for entry in "transfer invoice-pdf emp-058" "transfer image-proxy emp-058" \
		"leave deploy ext-204" "leave vpn ext-204" "revoke tok-47" "revoke tok-66"; do
		[[ $journal == *$'\n'"OPS-7731 $entry"$'\n'* ]] || return
	done
	[[ $journal == "OPS-7410 disable emp-093"*"OPS-7731 disable ext-204" ]]
}

reward=1
for check in $(compgen -A function check_); do
	(cd /app && "$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
