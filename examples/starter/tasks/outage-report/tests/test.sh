#!/usr/bin/env bash

check_outages() {
	[[ -f out/outages.csv ]] || { echo missing_artifact >/logs/verifier/feedback.txt; return 1; }
	echo wrong_output >/logs/verifier/feedback.txt
	[[ $(tr -d '\r' <out/outages.csv) == "service,start,end,minutes
billing,2026-05-14T09:50Z,2026-05-14T10:00Z,10
api,2026-05-14T10:00Z,2026-05-14T10:15Z,15
search,2026-05-14T10:15Z,2026-05-14T10:25Z,10
billing,2026-05-14T10:35Z,2026-05-14T10:45Z,10
search,2026-05-14T10:35Z,ongoing," ]]
}

check_logs_are_kept() {
	[[ $(cat logs/probe-east.txt logs/probe-west.txt | cksum) == "3691314633 1024" ]]
}

reward=1
for check in $(compgen -A function check_); do
	(cd /app && "$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
