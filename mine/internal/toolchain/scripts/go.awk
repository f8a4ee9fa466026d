# Reads the events of go test -json, and prints what the tests printed.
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
/FAIL(\t|\\t)[^ ]+ \[(build|setup) failed\]/ && !/"Test":/ {
	unit = $0
	sub(/.*FAIL(\t|\\t)/, "", unit); sub(/ .*/, "", unit)
	print "stop " unit >results
}
!/^\{/ { print; next }
/"Action":"(pass|fail)"/ && /"Test":/ { print field("Action") " " field("Package") " " field("Test") >results }
/"Output":/ && !/"Output":"(=== | *--- PASS)/ { show(field("Output")) }
