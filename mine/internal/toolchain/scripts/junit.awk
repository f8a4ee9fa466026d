# Reads JUnit XML, and prints its failures. Each record is one tag and the text
# that follows it.
function plain(text) {
	gsub(/&lt;|&#x3C;/, "<", text); gsub(/&gt;|&#x3E;/, ">", text); gsub(/&quot;|&#34;|&#x22;/, "\"", text)
	gsub(/&apos;|&#39;|&#x27;/, "'", text); gsub(/&amp;|&#x26;/, "\\&", text)
	return text
}
function attribute(name,    text) {
	if (!match($0, "[ \t\r\n]" name "=(\"[^\"]*\"|'[^']*')")) return ""
	text = substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 4)
	gsub(/[\r\n]/, " ", text)
	return plain(text)
}
function finish() {
	if (outcome != "" && outcome != "skip") print outcome " " test >results
	outcome = ""
}
BEGIN { RS = "<" }
quoting || /^!\[CDATA\[/ { quoting = !index($0, "]]>"); if (outcome == "fail") print; next }
/^\/?testsuite[ \t\r\n>]/ || /^\/?testcase[ \t\r\n>]/ { finish() }
/^testsuite[ \t\r\n>]/ { suites[++depth] = attribute("name"); if ($0 ~ /\/>[ \t\r\n]*$/) depth-- }
/^\/testsuite>/ { depth-- }
/^testcase[ \t\r\n]/ {
	outcome = "pass"
	test = attribute("name")
	class = attribute("classname")
	if (class != "") test = class " " test
	if (suites[depth] != "" && suites[depth] != class) test = suites[depth] " " test
}
outcome != "" && /^(failure|error)[ \t\r\n>\/]/ { outcome = "fail"; print test ": " plain($0) }
outcome == "pass" && /^skipped[ \t\r\n>\/]/ { outcome = "skip" }
END { finish() }
