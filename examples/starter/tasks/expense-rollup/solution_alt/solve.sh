#!/usr/bin/env bash
set -euo pipefail
mkdir -p bin out
cat >bin/rollup.sh <<'SCRIPT'
#!/usr/bin/env bash
declare -A seen cents
while IFS=, read -r id date centre kind amount status; do
	[[ ${seen[$id]} ]] && continue
	seen[$id]=1
	[[ $status == approved ]] || continue
	key=${date:0:7},${centre:-unassigned} n=$((10#${amount/./}))
	[[ $kind == refund ]] && n=$((-n))
	cents[$key]=$((${cents[$key]:-0} + n))
done < <(tail -n +2 "$1" | tac)
echo month,cost_centre,total
for key in "${!cents[@]}"; do
	n=${cents[$key]} sign=
	((n < 0)) && sign=- n=$((-n))
	printf '%s,%s%d.%02d\n' "$key" "$sign" $((n / 100)) $((n % 100))
done | sort
SCRIPT
bash bin/rollup.sh data/expenses.csv >out/summary.csv
