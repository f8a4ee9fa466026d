#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/../state"

fail() { echo "access.sh: $*" >&2; exit 1; }
usage() {
	fail "usage: access.sh TICKET transfer SERVICE ACCOUNT | leave GROUP ACCOUNT | revoke TOKEN | disable ACCOUNT"
}
# field FILE KEY N prints field N of the row that starts with KEY.
field() { awk -F, -v key="$2" -v n="$3" '$1 == key { print $n }' "$1.csv"; }
active() { [[ $(field accounts "$1" 3) == active ]] || fail "$1 is not an active account"; }
# rewrite FILE KEY VALUE PROGRAM passes a table through awk.
rewrite() {
	awk -F, -v OFS=, -v key="$2" -v value="$3" "$4" "$1.csv" >"$1.new"
	mv "$1.new" "$1.csv"
}

[[ ${1-} == OPS-* ]] || usage
case ${2-}/$# in
transfer/4)
	active "$(field services "$3" 2)"
	active "$4"
	rewrite services "$3" "$4" '$1 == key { $2 = value } 1'
	;;
leave/4)
	active "$4"
	rewrite groups "$3" "$4" '!($1 == key && $2 == value)'
	;;
revoke/3)
	active "$(field tokens "$3" 2)"
	rewrite tokens "$3" revoked '$1 == key { $3 = value } 1'
	;;
disable/3)
	active "$3"
	rewrite accounts "$3" disabled '$1 == key { $3 = value } 1'
	;;
*) usage ;;
esac
echo "$*" >>journal.txt
