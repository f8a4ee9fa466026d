#!/usr/bin/env bash
set -euo pipefail
outages() {
	local failed=() time service status
	while read -r time service status; do
		[[ $service == "$1" ]] || continue
		if [[ $status == timeout || $status == 5* ]]; then
			failed+=("$time")
			continue
		fi
		if ((${#failed[@]} > 1)); then
			echo "$1,${failed[0]},$time,$((($(date -d "$time" +%s) - $(date -d "${failed[0]}" +%s)) / 60))"
		fi
		failed=()
	done < <(sort -m logs/probe-east.txt logs/probe-west.txt)
	((${#failed[@]} < 2)) || echo "$1,${failed[0]},ongoing,"
}

mkdir -p out
echo service,start,end,minutes >out/outages.csv
for name in $(cut -d' ' -f2 logs/*.txt | sort -u); do outages "$name"; done | sort -s -t, -k2,2 >>out/outages.csv
