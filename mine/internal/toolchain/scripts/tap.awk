# Reads the Test Anything Protocol. A comment names the test whose assertions
# follow it. Numbers are left out, since one new test moves all that come later.
{ print }
/^# / { group = substr($0, 3) " " }
/^(not )?ok( |$)/ && tolower($0) !~ /# (skip|todo)/ {
	outcome = /^ok/ ? "pass" : "fail"
	sub(/^(not )?ok *[0-9]* *(- )?/, ""); sub(/ # time=.*/, "")
	print outcome " " group $0 >results
}
