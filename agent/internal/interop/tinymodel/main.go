// Tinymodel writes a stand-in model for llama.cpp to standard output.
//
// Its weights are random but for a few, which make it give one reply whatever it
// is asked. It exercises a real server's protocols, and says nothing of any model.
package main

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
)

const (
	width  = 64
	pieces = 4 // the tokens of the reply

	// template is ChatML, with tool calls as JSON between tags.
	template = `{%- if tools %}{{ '<|im_start|>system\nCall a tool as <tool_call>\n{"name": NAME, "arguments": OBJECT}\n</tool_call>\n' }}
{%- for tool in tools %}{{ tool | tojson }}{{ '\n' }}{% endfor %}{{ '<|im_end|>\n' }}{% endif %}
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\n' + (m.content or '') }}
{%- for call in m.tool_calls or [] %}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}{{ call.function.arguments | tojson }}{{ '}\n</tool_call>' }}
{%- endfor %}{{ '<|im_end|>\n' }}{% endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`
)

func main() {
	say := flag.String("say", "<tool_call>\n"+`{"name": "bash", "arguments": {"command": "ls"}}`+"\n</tool_call>", "the model's reply")
	flag.Parse()
	if len(*say) < 2 {
		log.Fatal("the reply needs at least two bytes")
	}
	if _, err := os.Stdout.Write(model(*say)); err != nil {
		log.Fatal(err)
	}
}

// vocabulary returns a token for each byte, ChatML's two, and last the reply's.
func vocabulary(reply string) (tokens []string, kinds []int32, end int) {
	const normal, unknown, control, oneByte = 1, 2, 3, 6
	add := func(kind int32, names ...string) {
		for _, name := range names {
			tokens, kinds = append(tokens, name), append(kinds, kind)
		}
	}
	add(unknown, "<unk>")
	add(control, "<s>", "</s>")
	for b := range 256 {
		add(oneByte, fmt.Sprintf("<0x%02X>", b))
	}
	add(normal, "▁") // a space
	add(control, "<|im_start|>", "<|im_end|>")
	end = len(tokens) - 1
	for piece := range slices.Chunk([]rune(reply), max(len(reply)/pieces+1, 8)) {
		add(normal, string(piece))
	}
	return tokens, kinds, end
}

func model(reply string) []byte {
	tokens, kinds, end := vocabulary(reply)
	source := rand.New(rand.NewPCG(1, 2))
	random := func(rows int) []float32 {
		weights := make([]float32, rows*width)
		for i := range weights {
			weights[i] = float32(source.NormFloat64() * 0.01)
		}
		return weights
	}
	// One dimension of a token's embedding says how much of the reply has been
	// given, and the next token's output weights listen for it.
	embedding, output := random(len(tokens)), random(len(tokens))
	for token := range tokens {
		given := max(token-end, 0)
		next := end + given + 1
		if next == len(tokens) {
			next = end
		}
		embedding[token*width+given], output[next*width+given] = 1, 4
	}

	var f file
	f.set("general.architecture", "llama")
	f.set("llama.context_length", uint32(1<<18))
	f.set("llama.embedding_length", uint32(width))
	f.set("llama.feed_forward_length", uint32(width))
	f.set("llama.block_count", uint32(1))
	f.set("llama.attention.head_count", uint32(1))
	f.set("llama.attention.layer_norm_rms_epsilon", float32(1e-5))
	f.set("tokenizer.ggml.model", "llama")
	f.set("tokenizer.ggml.tokens", tokens)
	f.set("tokenizer.ggml.token_type", kinds)
	f.set("tokenizer.ggml.eos_token_id", uint32(end))
	f.set("tokenizer.chat_template", template)
	f.tensor("token_embd", embedding)
	f.tensor("output", output)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		f.tensor(name, slices.Repeat([]float32{1}, width))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		f.tensor("blk.0."+name, random(width))
	}
	return f.bytes()
}

// A file is GGUF, version 3, being written.
type file struct {
	keys, tensors            uint64
	metadata, index, weights []byte
}

func (f *file) set(key string, value any) {
	const uint32s, int32s, float32s, strings, arrays uint32 = 4, 5, 6, 8, 9
	var head []any
	switch v := value.(type) {
	case uint32:
		head = []any{uint32s}
	case float32:
		head = []any{float32s}
	case string:
		head = []any{strings}
	case []int32:
		head = []any{arrays, int32s, uint64(len(v))}
	case []string:
		head = []any{arrays, strings, uint64(len(v))}
	}
	f.keys, f.metadata = f.keys+1, put(put(put(f.metadata, key), head...), value)
}

// tensor adds rows of the model's width, which keep the data aligned.
func (f *file) tensor(name string, weights []float32) {
	const dimensions, ofFloat32 uint32 = 2, 0
	f.index = put(f.index, name+".weight", dimensions, uint64(width), uint64(len(weights)/width), ofFloat32, uint64(len(f.weights)))
	f.tensors, f.weights = f.tensors+1, put(f.weights, weights)
}

func (f *file) bytes() []byte {
	const version, alignment = 3, 32
	head := put([]byte("GGUF"), uint32(version), f.tensors, f.keys, f.metadata, f.index)
	return slices.Concat(head, bytes.Repeat([]byte{0}, -len(head)&(alignment-1)), f.weights)
}

func put(out []byte, values ...any) []byte {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			out = put(out, uint64(len(v)), []byte(v))
		case []string:
			for _, s := range v {
				out = put(out, s)
			}
		default:
			out, _ = binary.Append(out, binary.LittleEndian, v) // each is of a fixed size
		}
	}
	return out
}
