#!/usr/bin/env bash
# A different solution, which shows that the tests accept more than one.
set -euo pipefail
cat >slug.sh <<'SCRIPT'
#!/usr/bin/env bash
LC_ALL=C
title=${1,,}
read -ra words <<<"${title//[^a-z0-9]/ }"
IFS=-
echo "${words[*]}"
SCRIPT
