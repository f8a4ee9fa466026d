#!/usr/bin/env bash
# The agent never sees this file. Map each check to a requirement in
# quality/requirements.json, and write a reward whatever the submission does.

slug() { bash /app/slug.sh "$1"; }

check_lower_case() { [[ $(slug "Top 10 Tips") == top-10-tips ]]; }
check_runs_become_one_hyphen() { [[ $(slug "Q&A: cats,  dogs") == q-a-cats-dogs ]]; }
check_no_hyphen_at_the_ends() { [[ $(slug " (Draft) Why now?") == draft-why-now ]]; }

reward=1
for check in $(compgen -A function check_); do
	("$check") || { echo "failed: $check"; reward=0; }
done
echo "$reward" >/logs/verifier/reward.txt
