//go:build real

package custody_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/core/embedder/embeddertest"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/nodetest/servertest"
)

// tinyModel returns a BERT of one layer, whose context is 64 tokens. Nothing has trained it: each word
// has the mock's vector and the layer's weights are zero, so a text's embedding is near the mean of its words'.
func tinyModel(words ...string) []byte {
	const context = 64
	width := len(embeddertest.Embedding("", ""))
	var g servertest.GGUF
	g.Set(map[string]any{
		"general.architecture": "bert", "tokenizer.ggml.model": "bert",
		"bert.attention.causal": false, "bert.attention.layer_norm_epsilon": float32(1e-12),
		"bert.context_length": context, "bert.embedding_length": width, "bert.feed_forward_length": width, "bert.block_count": 1,
		"bert.attention.head_count": 2, "bert.pooling_type": 1, "tokenizer.ggml.token_type_count": 2,
		"tokenizer.ggml.padding_token_id": 0, "tokenizer.ggml.unknown_token_id": 1, "tokenizer.ggml.bos_token_id": 2,
		"tokenizer.ggml.seperator_token_id": 3, "tokenizer.ggml.mask_token_id": 4, // as the format spells it
	})
	var tokens []string
	var vectors []float32
	for _, token := range append([]string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}, words...) {
		if vectors = append(vectors, embeddertest.Embedding("tiny", token)...); token[0] != '[' {
			token = "▁" + token // which starts a word
		}
		tokens = append(tokens, token)
	}
	g.Set(map[string]any{"tokenizer.ggml.tokens": tokens})

	g.Add("token_embd.weight", width, vectors)
	g.Add("token_types.weight", width, make([]float32, 2*width))
	g.Add("position_embd.weight", width, make([]float32, context*width))
	for _, norm := range []string{"token_embd_norm", "blk.0.attn_output_norm", "blk.0.layer_output_norm"} {
		g.Add(norm+".weight", width, slices.Repeat([]float32{1}, width))
		g.Add(norm+".bias", width, make([]float32, width))
	}
	for _, part := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_up", "ffn_down"} {
		g.Add("blk.0."+part+".weight", width, make([]float32, width*width))
		g.Add("blk.0."+part+".bias", width, make([]float32, width))
	}
	return g.Bytes()
}

func TestRealLlamaServerEmbeds(t *testing.T) {
	address, keyFile := servertest.FreeAddress(t), filepath.Join(t.TempDir(), "key")
	nodetest.Must(t, os.WriteFile(keyFile, []byte("sesame\n"), 0o600))
	model := tinyModel("checkout", "payment", "slow", "sluggish", "doctor", "physician", "beds", "full")
	start := func() *servertest.Server {
		return servertest.StartLlama(t, address, model, "--embeddings", "--api-key-file", keyFile)
	}
	server := start()

	w := newTeam(t, nodetest.Start(t, func(c *node.Config) {
		c.Embedder, c.EmbedderModel, c.EmbedderKeyFile = "http://"+address+"/v1", "tiny", keyFile
	}))
	w.remember("full beds")
	w.remember(meant)
	long := w.remember(strings.Repeat("doctor ", 500))
	awaitEmbedded(t, w.Member, 3, "tiny")
	wantByMeaning(w.Member)
	w.Want(w.ann, "memory.recall", fieldsOf("query", strings.Repeat("physician ", 100), "limit", 1), `{"items":[{"id":"`+long+`"}],"notice":null}`)

	server.Stop()
	wantByWords(t, w.Member, "not answering")
	w.remember("beds")
	start()
	awaitEmbedded(t, w.Member, 4, "tiny")
	awaitNoNotice(t, w.Member)
	wantByMeaning(w.Member)
	w.WantTrail(`{"op":"embedder.offer"}`, `[{"resource":"embedder:tiny"}]`) // the same model, so nothing was embedded again
}
