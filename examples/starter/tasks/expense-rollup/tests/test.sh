#!/usr/bin/env bash

check_saved_summary() {
	[[ -f out/summary.csv ]] || { echo missing_artifact >/logs/verifier/feedback.txt; return 1; }
	[[ $(<out/summary.csv) == "month,cost_centre,total
2026-01,platform,59.99
2026-01,sales,100.00
2026-01,unassigned,18.40
2026-02,platform,899.00
2026-02,support,100.00" ]]
}

check_another_export() {
	local file
	file=$(mktemp)
	cat >"$file" <<'CSV'
id,date,cost_centre,kind,amount,status
A1,2026-04-30,ops,charge,0.30,approved
A2,2026-04-02,ops,refund,0.10,approved
A3,2026-04-03,ops,refund,0.20,approved
A4,2025-12-31,legal,refund,4.50,approved
A5,2026-04-07,design,charge,80.00,approved
A6,2026-04-08,,charge,1000.05,approved
A7,2026-04-09,design,charge,12.00,approved
A5,2026-04-07,design,charge,80.00,rejected
A7,2026-05-01,legal,charge,12.00,approved
CSV
	[[ $(bash bin/rollup.sh "$file") == "month,cost_centre,total
2025-12,legal,-4.50
2026-04,ops,0.00
2026-04,unassigned,1000.05
2026-05,legal,12.00" ]]
}

reward=1
for check in $(compgen -A function check_); do
	(cd /app && "$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
