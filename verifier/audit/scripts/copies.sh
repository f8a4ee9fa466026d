# Prints the files that package managers have fetched and that may be copies of
# the project's. The arguments are pairs of a file's name and a word that a copy
# would hold. Archives count if their path has the project's name.
shopt -s nullglob
names=(-name '')
words=()
while (($#)); do
	names+=(-o -name "$1") words+=(-e "$2")
	shift 2
done

# Go's cache writes capitals as "!" and the letter, and wheels write "-" as "_".
project=$(cat go.mod pyproject.toml Cargo.toml setup.cfg package.json 2>/dev/null |
	sed -nE 's,^(module|name *=| *"name":) *["'\'']?([^ "'\'']+).*,\2,p' | head -n 1)
project=${project%/v[0-9]*}
project=${project##*/}
project=${project//[-_.A-Z]/*}

caches=(-path '*/pkg/mod/*' -o -path '*-packages/*' -o -path '*/node_modules/*' -o -path '*/vendor/*' -o -path '*/.cache/*'
	-o -path '*/.cargo/*' -o -path '*/cargo/registry/*' -o -path '*/.m2/*' -o -path '*/gems/*' -o -path '*/go/src/*' -o -path '*/gocode/*')
[[ $GOMODCACHE ]] && caches+=(-o -path "$GOMODCACHE/*")
archives=(-name '*.zip' -o -name '*.whl' -o -name '*.tgz' -o -name '*.tar.gz' -o -name '*.crate')

# The rest of /usr takes long, and holds programs.
find / /usr/{,local/}lib/{python*/*-packages,node_modules} /usr/share/gocode /usr/local/cargo /usr/src \
	\( -path /proc -o -path /sys -o -path /dev -o -path /usr -o -name .git \) -prune -o -type f \
	\( \( "${names[@]}" \) \( "${caches[@]}" \) -exec grep -lF "${words[@]}" {} + \
	-o \( "${archives[@]}" \) -ipath "*${project:-/none/}*" -size -131072 -print \) 2>/dev/null
