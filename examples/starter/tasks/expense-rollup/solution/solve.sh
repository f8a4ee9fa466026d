#!/usr/bin/env bash
set -euo pipefail
mkdir -p bin out
cat >bin/rollup.sh <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail

echo month,cost_centre,total
awk -F, '
NR > 1 { last[$1] = $0 }
END {
	for (id in last) {
		$0 = last[id]
		if ($6 != "approved") continue
		cents = int($5 * 100 + 0.5)
		total[substr($2, 1, 7) "," ($3 == "" ? "unassigned" : $3)] += $4 == "refund" ? -cents : cents
	}
	for (key in total) printf "%s,%.2f\n", key, total[key] / 100
}' "$1" | LC_ALL=C sort -t, -k1,1 -k2,2
SCRIPT
bash bin/rollup.sh data/expenses.csv >out/summary.csv
