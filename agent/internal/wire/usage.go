package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// account fills in a response's accounts from the reply's final usage object.
func (c *Call) account(response *agent.Response, r *reply, f format, model schema.Model) {
	if !present(r.usage) {
		return
	}
	n := readCounts(r.usage, model.CachePolicy == CacheLong)
	u := f.count(n)
	if reasoning, ok := u.Reasoning.Get(); ok {
		u.Reasoning = schema.Some(min(reasoning, u.Output))
	}
	response.RawUsage = r.usage
	r.tier = cmp.Or(r.tier, n.word("service_tier"), n.word("serviceTier"), n.word("trafficType"))
	if n.word("speed") == fast {
		r.tier = fast
	}
	// Some proxies send zeros for counts that they do not have, and no prompt is empty.
	if n.broken || u.Prompt() <= 0 || min(u.Input, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Output) < 0 {
		return
	}
	response.Usage, response.Gateway = schema.Some(u), n.charge()
	if unread := n.unread(); len(unread) > 0 {
		c.conn.warnOnce(response, schema.Warningf("unread_usage",
			"replies from %s report usage that is not priced (%s): compare the spend with the provider's bill", model.Name, c.clean(strings.Join(unread, ", "), 300)))
	}
	// A first turn has nothing to find in a cache, and some servers omit a zero.
	if (u.CacheUnknown || n.cacheHidden) && r.turn > 1 {
		c.conn.warnOnce(response, schema.Warningf("cache_use_hidden",
			"replies from %s do not say how much of the prompt came from a cache, so all of it is priced as fresh input: "+
				"if the server caches, turn on its report of cached tokens", model.Name))
	}
}

func (c *Conn) warnOnce(response *agent.Response, w schema.Warning) {
	if _, given := c.warned.LoadOrStore(w.Code, true); !given {
		response.Warnings = append(response.Warnings, w)
	}
}

// counts is a usage object, which knows what has been read of it.
type counts struct {
	leaves map[string]any // by dotted path; reading a number removes it
	long   bool           // the long-lived cache was asked for

	broken      bool // a count is missing, or is no count
	cacheHidden bool
}

func readCounts(raw json.RawMessage, long bool) *counts {
	c := &counts{leaves: map[string]any{}, long: long}
	var tree any
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	c.broken = dec.Decode(&tree) != nil
	c.add("", tree)
	return c
}

func (c *counts) add(path string, v any) {
	const longest = 200 // far beyond any real path, and it bounds the nesting
	if len(path) > longest {
		return
	}
	switch v := v.(type) {
	case Object:
		for key, inner := range v {
			c.add(path+"."+key, inner)
		}
	case []any:
		for i, inner := range v {
			c.add(path+"."+strconv.Itoa(i), inner)
		}
	case nil:
	default:
		c.leaves[strings.TrimPrefix(path, ".")] = v
	}
}

// get returns a count that may stand in any of these places, or in several.
func (c *counts) get(paths ...string) (count schema.Opt[int64]) {
	const most = 1e12
	for _, path := range paths {
		if v, found := c.leaves[path]; found {
			number, _ := v.(json.Number)
			n, err := number.Float64()
			c.broken = c.broken || err != nil || n < 0 || n > most || n != math.Trunc(n)
			count = schema.Some(max(int64(n), count.Or(0)))
			delete(c.leaves, path)
		}
	}
	return count
}

// need returns a count without which there is no usage.
func (c *counts) need(path string) int64 {
	n, ok := c.get(path).Get()
	c.broken = c.broken || !ok
	return n
}

func (c *counts) word(path string) string { s, _ := c.leaves[path].(string); return s }

// skip passes over what only repeats other counts.
func (c *counts) skip(prefix string) {
	maps.DeleteFunc(c.leaves, func(path string, _ any) bool { return strings.HasPrefix(path, prefix) })
}

// charge returns what the server says that the call cost.
func (c *counts) charge() schema.Opt[schema.USD] {
	const ticksPerNano = 10
	if ticks, ok := c.get("cost_in_usd_ticks").Get(); ok { // xAI
		return schema.Some(schema.Nanos((ticks + ticksPerNano/2) / ticksPerNano))
	}
	if c.leaves["is_byok"] == true { // the cost is then only the gateway's fee
		return schema.Sum(c.dollars("cost"), c.dollars("cost_details.upstream_inference_cost"))
	}
	return c.dollars("cost")
}

func (c *counts) dollars(path string) schema.Opt[schema.USD] {
	number, _ := c.leaves[path].(json.Number)
	amount, err := schema.ParseUSD(string(number))
	if err != nil || amount.Nanos() < 0 {
		return schema.Opt[schema.USD]{}
	}
	delete(c.leaves, path)
	return schema.Some(amount)
}

// priceless matches the fields that cannot change a price: totals, timings, and
// splits of a count into parts that cost the same.
var priceless = regexp.MustCompile(`^(cost|context)_details\.|^total_tokens$|TokensDetails\.|text_tokens$|prediction_tokens$|time|latency|per_sec`)

// unread returns the fields that may stand for money and that nothing has read.
func (c *counts) unread() []string {
	var paths []string
	for path, v := range c.leaves {
		number, _ := v.(json.Number)
		if n, _ := number.Float64(); n != 0 && !priceless.MatchString(path) {
			paths = append(paths, path)
		}
	}
	if c.word("inference_geo") == "us" { // Anthropic charges more for that
		paths = append(paths, "inference_geo")
	}
	slices.Sort(paths)
	return paths
}

// writes splits cache writes by lifetime. Those that the server does not split
// have the lifetime that was asked for. The details are OpenAI's, if there are any.
func (c *counts) writes(total int64, details ...string) (short, long int64) {
	shorts, longs := []string{"cache_creation.ephemeral_5m_input_tokens"}, []string{"cache_creation.ephemeral_1h_input_tokens"}
	for _, in := range details { // OpenAI's names, LiteLLM's and Alibaba's
		shorts = append(shorts, in+"cache_write_tokens_details.ttl_30m_tokens", in+"cache_creation_token_details.ephemeral_5m_input_tokens", in+shorts[0])
		longs = append(longs, in+"cache_write_tokens_details.ttl_12h_tokens", in+"cache_creation_token_details.ephemeral_1h_input_tokens", in+longs[0])
	}
	short, long = c.get(shorts...).Or(0), c.get(longs...).Or(0)
	rest := max(total-short-long, 0)
	if c.long {
		return short, long + rest
	}
	return short + rest, long
}

// openAI reads the usage of either of OpenAI's APIs, given its names for the
// prompt and the output, from every place where other servers put its parts.
func (c *counts) openAI(promptName, outputName string) schema.Usage {
	in, out := promptName+"_details.", outputName+"_details."
	prompt, output, total := c.need(promptName), c.need(outputName), c.get("total_tokens").Or(0)
	// OpenAI, DeepSeek and Moonshot count these within the prompt. Under Anthropic's
	// names, some gateways do and some do not.
	within := c.get(in+"cached_tokens", "prompt_cache_hit_tokens", "cached_tokens")
	passedReads := c.get("cache_read_input_tokens")
	passedWrites := c.get("cache_creation_input_tokens", in+"cache_creation_tokens").Or(0)
	writes := c.get(in+"cache_write_tokens", in+"cache_creation_input_tokens", in+"cache_creation.cache_creation_input_tokens").Or(0)
	c.skip("prompt_cache_miss_tokens")

	u := schema.Usage{
		CacheRead: max(within.Or(0), passedReads.Or(0)), CacheUnknown: !within.OK() && !passedReads.OK(),
		Reasoning: c.get(out+"reasoning_tokens", "reasoning_tokens"),
	}
	u.CacheWrite, u.CacheWriteLong = c.writes(max(writes, passedWrites), in)
	cached, passed, gap := u.Prompt(), passedReads.Or(0)+passedWrites, total-prompt-output
	u.CacheUnknown = u.CacheUnknown && cached == 0
	switch {
	case gap > 0 && (gap == passed || gap == passedWrites): // the total says that they are outside
		prompt, gap = prompt+gap, 0
	case cached > prompt && within.Or(0) <= prompt: // they do not fit inside
		prompt += max(passedReads.Or(0)-within.Or(0), 0) + passedWrites
	}
	// Some servers leave reasoning out of the output and in the total.
	u.Input, u.Output = prompt-cached, output+max(gap, 0)
	return u
}
