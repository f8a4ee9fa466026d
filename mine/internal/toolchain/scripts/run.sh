
# Runs those of the units that exist, and writes a line to the file $1 for each
# result: "pass NAME", "fail NAME", or "stop UNIT" if it did not compile or load.
results=$1
: >"$results"
cd "/app/$root" || exit
set --
for unit in "${units[@]}"; do [ -e "$unit" ] && set -- "$@" "$unit"; done
(($#)) || exit 0
report=$(mktemp)
trap '[ -s "$results" ] || echo "stop $root" >"$results"; rm -f "$report"' EXIT

