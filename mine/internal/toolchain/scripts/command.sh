# Only reports written from now on count. Unlike the time of a file's content,
# that of its status cannot be set.
started=$(mktemp)
sleep 0.02
bash -c "$command" </dev/null | tee "$report"
mapfile -d '' found < <(find /app /tmp -name node_modules -prune -o -type f -name '*.xml' -cnewer "$started" -print0)
awk -v results="$results" -f /tests/junit.awk "$report" "${found[@]}"
