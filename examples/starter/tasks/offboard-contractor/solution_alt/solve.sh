#!/usr/bin/env bash
set -euo pipefail
who=ext-204
heir=$(awk -F, -v who=$who '
{ sponsor[$1] = $2; status[$1] = $3 }
END { do who = sponsor[who]; while (status[who] == "disabled"); print who }' state/accounts.csv)

plan=$(
	sed -n "s/^\(.*\),$who,active$/revoke \1/p" state/tokens.csv
	sed -n "/^legal-hold/!s/^\(.*\),$who$/leave \1 $who/p" state/groups.csv
	sed -n "s/^\(.*\),$who$/transfer \1 $heir/p" state/services.csv
	echo "disable $who"
)
while read -ra step; do
	bash bin/access.sh OPS-7731 "${step[@]}"
done <<<"$plan"
