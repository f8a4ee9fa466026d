#!/usr/bin/env bash
set -euo pipefail
cat >bin/newest-release.sh <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail

# Prints the newest release among the tags on standard input.
newest=$(sed -nE '/^v[0-9]+\.[0-9]+\.[0-9]+$/p' | sort -V | tail -n 1)
[[ -n $newest ]] || exit 1
echo "$newest"
SCRIPT
