// Package proxy puts another program's model calls under a spending limit. The
// program, such as Claude Code or Codex, is given the proxy's address and a
// placeholder key. The real key stays here, and every call is priced here.
//
// One [Proxy] serves one attempt, in Anthropic's Messages format, OpenAI's
// Responses and Chat Completions, or Gemini's, streamed or not. For each request it:
//
//  1. refuses what has no worst case or lets the provider act for the agent, such
//     as web search, or a model that the price sheet lacks;
//  2. inserts or lowers the output limit, and passes every other field through;
//  3. reserves, sends, retries and settles, as an [agent.Caller] does;
//  4. holds the whole reply until its cost is recorded and within the limits, and
//     keeps the connection alive meanwhile.
//
// Calls are made one at a time, so at most one crosses a dollar limit. A call that
// has begun is finished and billed even if the agent hangs up.
//
// The proxy can only meter what is sent to it. To be sure that this is everything,
// run the program in a sandbox with no network, and serve the proxy on a
// sandbox.Listener.
package proxy
