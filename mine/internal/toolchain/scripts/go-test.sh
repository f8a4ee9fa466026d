GOENV=off go test -json -count=1 "$@" 2>&1 | awk -v results="$results" -f /tests/go.awk
