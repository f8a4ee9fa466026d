#!/usr/bin/env bash
# The last step of action.yml. Its inputs arrive as variables, so that no shell reads them.
set -uo pipefail

refuse() {
	echo "::error::$1"
	exit 2
}
[[ $INPUT_COMMAND == diff || $INPUT_COMMAND == gate ]] || refuse "command must be diff or gate"
[[ $INPUT_UNDECIDED == fail || $INPUT_UNDECIDED == warn ]] || refuse "undecided must be fail or warn"

args=(--summary "$GITHUB_STEP_SUMMARY")
while read -r arg; do
	[[ -z $arg ]] || args+=("$arg")
done <<<"${INPUT_ARGS//$'\r'/}"

# The runner obeys lines that start with "::", and the names of tasks and policies are printed.
token=$RANDOM$RANDOM$RANDOM$RANDOM
echo "::stop-commands::$token"
assay "$INPUT_COMMAND" "${args[@]}" 2>&1
status=$?
echo "::$token::"

case $status in
0) verdict=passed ;;
1) verdict=failed ;;
3) verdict=undecided ;;
*) refuse "assay $INPUT_COMMAND gave no verdict. The log says why; check that args has one argument on each line." ;;
esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
if [[ $verdict == undecided && $INPUT_UNDECIDED == warn ]]; then
	echo "::warning::assay $INPUT_COMMAND cannot tell either way. See the job's summary."
	exit 0
fi
exit "$status"
