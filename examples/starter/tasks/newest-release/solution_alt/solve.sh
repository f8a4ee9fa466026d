#!/usr/bin/env bash
set -euo pipefail
cat >bin/newest-release.sh <<'SCRIPT'
#!/usr/bin/env bash
exec awk -F'[v.]' '
/^v[0-9]+\.[0-9]+\.[0-9]+$/ {
	key = sprintf("v%09d%09d%09d", $2, $3, $4)
	if (key > best) { best = key; tag = $0 }
}
END { if (tag == "") exit 1; print tag }'
SCRIPT
