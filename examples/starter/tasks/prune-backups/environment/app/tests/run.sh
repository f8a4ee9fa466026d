#!/usr/bin/env bash
set -euo pipefail

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
touch "$dir"/db-2026-03-0{1..9}.sql.gz

out=$(bash "$(dirname "$0")/../bin/prune.sh" "$dir")
[[ $out == $'removed db-2026-03-01.sql.gz\nremoved db-2026-03-02.sql.gz' ]]
[[ $(ls "$dir" | wc -l) -eq 7 ]]
echo ok
