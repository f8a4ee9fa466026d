# A dependency may have brought in a later version of the project itself. A link
# to the tree takes its place.
find /app -type d -path "*/node_modules/$name" -prune -print0 | while IFS= read -rd '' copy; do
	theirs=$(node -p 'require(process.argv[1]).version' "$copy/package.json") || continue
	if [ "$(printf '%s\n' "$theirs" "$version" | sort -V | tail -n 1)" != "$version" ]; then
		rm -rf "$copy"
		ln -s "$own" "$copy"
	fi
done
