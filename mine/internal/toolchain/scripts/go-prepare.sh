# Compile what the tested packages import, so that no attempt has to.
cd "$root" 2>/dev/null &&
	go list -e -deps -test -f '{{if and .DepOnly (not .ForTest)}}{{.ImportPath}}{{end}}' "${units[@]}" |
	xargs -r go list -e -export >/dev/null || true
