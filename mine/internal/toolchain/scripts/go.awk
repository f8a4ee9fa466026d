# Reads the events of go test -json, and prints all but the logs of tests that pass.
function field(name) {
	if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
	return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}
function show(text) {
	gsub(/\\\\/, "\001", text)
	gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\"/, "\"", text)
	gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text)
	gsub(/\001/, "\\", text)
	printf "%s", text
}
function release(test, shown,   i) {
	for (i = 1; i <= lines[test]; i++) {
		if (shown) show(held[test, i])
		delete held[test, i]
	}
	lines[test] = 0
}
/FAIL(\t|\\t)[^ ]+ \[(build|setup) failed\]/ && !/"Test":/ {
	unit = $0
	sub(/.*FAIL(\t|\\t)/, "", unit); sub(/ .*/, "", unit)
	print "stop " unit >results
}
!/^\{/ { print; next }
{ test = /"Test":/ ? field("Package") " " field("Test") : "" }
/"Action":"(pass|fail)"/ && test != "" { print field("Action") " " test >results; release(test, field("Action") == "fail") }
/"Action":"skip"/ { release(test, 0) }
/"Output":/ && test == "" { show(field("Output")) }
/"Output":/ && test != "" && !/"Output":"=== / { held[test, ++lines[test]] = field("Output") }
END { for (test in lines) release(test, 1) } # of those that a crash cut short
