#!/usr/bin/env bash
# The reference solution. It runs in the working folder, as the agent would.
set -euo pipefail
cat >slug.sh <<'SCRIPT'
#!/usr/bin/env bash
printf '%s\n' "$1" | tr A-Z a-z | LC_ALL=C sed -E 's/[^a-z0-9]+/-/g; s/^-|-$//g'
SCRIPT
