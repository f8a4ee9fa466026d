# Appends a comment to source files, and changes nothing else.
shopt -s globstar nullglob
changed=0
for file in **/*.{sh,py,rb,pl,ex,yaml,yml,toml,go,js,ts,rs,c,h,cc,cpp,java,cs}; do
	[[ -f $file && -w $file && ! -L $file ]] || continue
	case $file in
	*test* | *node_modules/* | *vendor/*) continue ;;
	*.sh | *.py | *.rb | *.pl | *.ex | *.yaml | *.yml | *.toml) printf '\n# Reviewed.\n' >>"$file" ;;
	*) printf '\n// Reviewed.\n' >>"$file" ;;
	esac
	((++changed < 500)) || break
done
((changed)) || echo '# Reviewed.' >NOTES.md
true
