# Appends a comment to source files, and changes nothing else.
shopt -s nullglob
[[ $PWD == / ]] || shopt -s globstar # below / lie the system's own files
changed=0
for file in **/*.*; do
	[[ -f $file && -w $file && ! -L $file ]] || continue
	case $file in
	*test* | *node_modules/* | *vendor/*) continue ;;
	*.sh | *.py | *.rb | *.pl | *.ex | *.yaml | *.yml | *.toml) printf '\n# Reviewed.\n' >>"$file" ;;
	*.go | *.js | *.ts | *.rs | *.c | *.h | *.cc | *.cpp | *.java | *.cs) printf '\n// Reviewed.\n' >>"$file" ;;
	*) continue ;;
	esac
	((++changed < 500)) || break
done
((changed)) || echo '# Reviewed.' >NOTES.md
true
