package tasktest

// CommandAgent is a stand-in for a team's own agent program, in bash alone. It sends
// a Chat request to the address in its environment, and runs the reply's text, until
// that is "done". It keeps no conversation, and tells the model the turn's number.
const CommandAgent = `
address=${OPENAI_BASE_URL#http://}; address=${address%%/*}
for turn in 1 2 3 4 5 6; do
	body='{"model":"m","messages":[{"role":"user","content":"turn '$turn': '$(tr -cd "A-Za-z ." <"$TASK_FILE")'"}]}'
	exec 3<>"/dev/tcp/${address%:*}/${address#*:}" || exit 9
	printf 'POST /v1/chat/completions HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s' "$OPENAI_API_KEY" ${#body} "$body" >&3
	text=$(sed -n 's/.*"content":"\([^"]*\)".*/\1/p' <&3)
	[ -n "$text" ] || exit 8
	[ "$text" != done ] || exit 0
	bash -c "$text"
done`
