#!/usr/bin/env bash
set -euo pipefail
mkdir -p out
{
	echo service,start,end,minutes
	sort logs/*.txt | awk '
	function minute(t) { return substr(t, 12, 2) * 60 + substr(t, 15, 2) }
	$3 == "timeout" || $3 + 0 >= 500 { if (!failures[$2]++) start[$2] = $1; next }
	failures[$2] >= 2 { print $2 "," start[$2] "," $1 "," minute($1) - minute(start[$2]) }
	{ failures[$2] = 0 }
	END { for (s in failures) if (failures[s] >= 2) print s "," start[s] ",ongoing," }
	' | sort -t, -k2,2 -k1,1
} >out/outages.csv
