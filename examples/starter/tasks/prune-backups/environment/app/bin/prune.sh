#!/usr/bin/env bash
set -euo pipefail

# Deletes all but the newest dumps in a folder.
cd "$1"
ls | sort | head -n -7 | while read -r name; do
	rm -- "$name"
	echo "removed $name"
done
