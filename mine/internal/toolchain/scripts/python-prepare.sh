# An installed or vendored copy of the project may be a later version. A link to
# the tree takes its place, so that whatever imports it still works.
for path in "${own[@]}"; do
	for site in /opt/venv/lib/python*/site-packages /usr/{,local/}lib/python*/*-packages; do
		for copy in "$site"/{,*/_vendor/,*/vendor/}"${path##*/}"; do
			if [ -e "$copy" ]; then rm -rf "$copy" && ln -s "$path" "$copy" || true; fi
		done
	done
done
