//go:build real

package servertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// End is the token that ends a message.
const End = "<|im_end|>"

// Script gives, for a token, those that may follow it, the likeliest first. A token in
// angle brackets can also be written in a prompt, so a chat template starts an answer with one.
type Script map[string][]string

// Say has a run of tokens follow one another.
func (s Script) Say(tokens ...string) {
	for i, token := range tokens[1:] {
		s[tokens[i]] = append(s[tokens[i]], token)
	}
}

// The format's numbers for the kinds of token.
const normalToken, unknownToken, controlToken, userToken, byteToken int32 = 1, 2, 3, 4, 6

// Model returns a Llama of one layer that follows the script, and ends its answer after any other token.
// The layer's weights are zero, so the last token's one-hot embedding reaches the output matrix, which picks the next.
func (s Script) Model(chatTemplate string) []byte {
	const width, headWidth, step = 32, 8, 20
	tokens, kinds := s.vocabulary()
	embeddings, output := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	scripted := slices.Sorted(maps.Keys(s))
	for id, token := range tokens {
		column := slices.Index(scripted, token) + 1 // 0 stands for all the others
		embeddings[id*width+column] = 1
		next := s[token]
		if column == 0 {
			next = []string{End}
		}
		for rank, follower := range next {
			output[slices.Index(tokens, follower)*width+column] = float32(step * (len(next) - rank))
		}
	}
	for id, token := range tokens {
		tokens[id] = strings.ReplaceAll(token, " ", "▁")
	}

	var g GGUF
	g.Set(map[string]any{
		"general.architecture": "llama", "llama.context_length": 1 << 16, "llama.block_count": 1,
		"llama.embedding_length": width, "llama.feed_forward_length": width, "llama.attention.layer_norm_rms_epsilon": float32(1e-6),
		"llama.attention.head_count": 1, "llama.attention.head_count_kv": 1,
		"llama.attention.key_length": headWidth, "llama.attention.value_length": headWidth,
		"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": kinds,
		"tokenizer.ggml.unknown_token_id": 0, "tokenizer.ggml.bos_token_id": 1, "tokenizer.ggml.eos_token_id": 2,
		"tokenizer.ggml.add_space_prefix": false, "tokenizer.chat_template": chatTemplate,
	})
	g.Add("token_embd.weight", width, embeddings)
	g.Add("output.weight", width, output)
	for _, norm := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		g.Add(norm+".weight", width, slices.Repeat([]float32{1}, width))
	}
	for _, part := range []string{"attn_q", "attn_k", "attn_v"} {
		g.Add("blk.0."+part+".weight", width, make([]float32, width*headWidth))
	}
	g.Add("blk.0.attn_output.weight", headWidth, make([]float32, headWidth*width))
	for _, part := range []string{"ffn_gate", "ffn_up", "ffn_down"} {
		g.Add("blk.0."+part+".weight", width, make([]float32, width*width))
	}
	return g.Bytes()
}

// vocabulary has the script's tokens, each byte, and the pairs of common characters, which halve the length of a prompt.
func (s Script) vocabulary() (tokens []string, kinds []int32) {
	tokens, kinds = []string{"<unk>", "<s>", End}, []int32{unknownToken, controlToken, controlToken}
	add := func(token string, kind int32) {
		if !slices.Contains(tokens, token) {
			tokens, kinds = append(tokens, token), append(kinds, kind)
		}
	}
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), byteToken)
	}
	const common = `abcdefghijklmnopqrstuvwxyz ":,{}`
	for _, first := range common {
		add(string(first), normalToken)
		for _, second := range common {
			add(string(first)+string(second), normalToken)
		}
	}
	for _, token := range slices.Sorted(maps.Keys(s)) {
		for _, each := range append([]string{token}, s[token]...) {
			if strings.HasPrefix(each, "<") {
				add(each, userToken)
			} else {
				add(each, normalToken)
			}
		}
	}
	return tokens, kinds
}
