python3 -m venv --without-pip --system-site-packages /opt/venv
if ((${#requirements[@]})); then
	python3 -m pip install --no-cache-dir --disable-pip-version-check --quiet "${requirements[@]}"
fi

# Code that asks importlib.metadata for its own version needs to seem installed.
site=$(python3 -c 'import site; print(site.getsitepackages()[0])')
if [ -n "$name" ] && ! python3 -c 'import importlib.metadata as m, sys; m.version(sys.argv[1])' "$name" 2>/dev/null; then
	mkdir -p "$site/${name//[-.]/_}-0.dist-info"
	printf 'Metadata-Version: 2.1\nName: %s\nVersion: 0\n' "$name" >"$site/${name//[-.]/_}-0.dist-info/METADATA"
fi
