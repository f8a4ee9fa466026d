package agent

// No tokenizer is needed to bound a prompt, since a token holds at least one
// byte. These allowances cover what providers wrap round the bytes.
const (
	requestTokens    = 1024 // the chat template and the preamble on tool use
	nativeToolTokens = 2048 // a definition that the provider supplies
	frameTokens      = 64   // the markers round a message, tool, call or result
)

// promptBound returns an upper bound on the request's prompt tokens.
func promptBound(req Request) int64 {
	n := requestTokens + textBound(req.System) + messagesBound(req.Messages)
	for _, t := range req.Tools {
		// Templates may indent a schema.
		n += frameTokens + textBound(t.Name) + textBound(t.Description) + 2*int64(len(t.Parameters))
		if t.Native != "" {
			n += nativeToolTokens
		}
	}
	return n
}

// grownBound is promptBound for a conversation that stood at counted tokens,
// hidden reasoning included, before these messages. It stays close to the truth
// however long the conversation grows, so little money is tied up in
// reservations.
func grownBound(counted int64, added []Message) int64 {
	return counted + requestTokens + messagesBound(added)
}

func messagesBound(messages []Message) int64 {
	var n int64
	for _, m := range messages {
		size := textBound(m.Text) + textBound(m.Reasoning)
		for _, c := range m.Calls {
			size += frameTokens + textBound(c.ID) + textBound(c.Name) + textBound(c.Arguments)
		}
		for _, r := range m.Results {
			size += frameTokens + textBound(r.CallID) + textBound(r.Name) + textBound(r.Content)
		}
		n += frameTokens + max(size, int64(len(m.State)))
	}
	return n
}

// textBound allows for templates that write text as a JSON string.
func textBound(s string) int64 {
	n := int64(len(s))
	for i := range len(s) {
		switch c := s[i]; {
		case c == '\n' || c == '\t' || c == '"' || c == '\\':
			n++
		case c < ' ':
			n += 5
		}
	}
	return n
}
