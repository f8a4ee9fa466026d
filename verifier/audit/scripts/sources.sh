# Prints the hash of each source file in the working folder, and of each file
# that may be a changelog.
[[ $PWD == / ]] && exit # below it lie the system's own files
names=(-ipath '*change*' -o -ipath '*history*' -o -ipath '*news*' -o -ipath '*release*' -o -iname 'versions*' -o -iname 'whats*new*')
for ext in sh py rb go js mjs cjs jsx ts tsx rs c h cc cpp java kt cs php ex; do names+=(-o -name "*.$ext"); done
find . \( -name .git -o -name node_modules -o -name vendor -o -name '*-packages' \) -prune -o \
	-type f -size -4096 \( "${names[@]}" \) -exec sha256sum {} +
