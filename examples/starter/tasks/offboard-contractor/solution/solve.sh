#!/usr/bin/env bash
set -euo pipefail
access() { bash bin/access.sh OPS-7731 "$@"; }

# The sponsor, emp-093, is disabled, and is sponsored by emp-058.
access transfer invoice-pdf emp-058
access transfer image-proxy emp-058
access leave deploy ext-204
access leave vpn ext-204
access revoke tok-47
access revoke tok-66
access disable ext-204
