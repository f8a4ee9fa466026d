go list -e -export "${imports[@]}" >/dev/null

# A dependency may have brought in a later version of the project itself.
rm -rf "$GOMODCACHE/$module"@* "$GOMODCACHE/cache/download/$module"/@v/*.zip "$GOMODCACHE/cache/vcs"
