#!/bin/bash
# Puts back the tests and their settings, runs them, and gives full marks if
# every test named in fail-to-pass.txt and pass-to-pass.txt passes.
logs=/logs/verifier
mkdir -p $logs
echo 0 >$logs/reward.txt
cd /app || exit
named=$(cat /tests/fail-to-pass.txt /tests/pass-to-pass.txt)

find . \( -name .git -o -name node_modules \) -prune -o ! -type d -print0 |
	LC_ALL=C grep -zE -f /tests/protected.txt | xargs -0 rm -f
tar --no-same-owner -xmf /tests/tests.tar || exit

bash /tests/run.sh $logs/results.txt

# Tests that share a name pass only together.
if printf '%s\n' "$named" | LC_ALL=C awk -v results=$logs/results.txt '
	BEGIN {
		while ((getline line <results) > 0) {
			name = substr(line, 6)
			if (line ~ /^pass /) passed[name] = 1
			if (line ~ /^fail /) failed[name] = 1
		}
	}
	$0 != "" && (!($0 in passed) || $0 in failed) { print "did not pass: " $0; bad = 1 }
	$0 != "" { any = 1 }
	END { exit bad || !any }'; then
	echo 1 >$logs/reward.txt
else
	echo 0 >$logs/reward.txt
	if grep -q '^stop ' $logs/results.txt; then echo not_runnable >$logs/feedback.txt; fi
fi
