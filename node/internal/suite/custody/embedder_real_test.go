//go:build real

package custody_test

import (
	"bytes"
	"encoding/binary"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/core/embedder/embeddertest"
	"folkmoot/node/internal/nodetest"
)

// gguf is a model file in the making, in version 3 of llama.cpp's format.
type gguf struct {
	settings, tensors         int
	metadata, layout, weights bytes.Buffer
}

// The format's numbers for the types of values, and its default alignment.
const ggufUint32, ggufFloat32, ggufBool, ggufString, ggufArray, ggufAlignment = 4, 6, 7, 8, 9, 32

func writeGGUF(to *bytes.Buffer, values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			writeGGUF(to, uint64(len(text)), []byte(text))
		} else if err := binary.Write(to, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func align(b *bytes.Buffer) { b.Write(make([]byte, -b.Len()&(ggufAlignment-1))) }

func (g *gguf) set(key string, kind uint32, value ...any) {
	g.settings++
	writeGGUF(&g.metadata, key, kind)
	writeGGUF(&g.metadata, value...)
}

// add appends a tensor of float32 values, whose rows have so many columns.
func (g *gguf) add(name string, columns int, values []float32) {
	g.tensors++
	writeGGUF(&g.layout, name, uint32(2), uint64(columns), uint64(len(values)/columns), uint32(0), uint64(g.weights.Len()))
	writeGGUF(&g.weights, values)
	align(&g.weights)
}

// tinyModel returns a BERT of one layer, whose context is 64 tokens. Nothing has trained it: each word
// has the mock's vector and the layer's weights are zero, so a text's embedding is near the mean of its words'.
func tinyModel(words ...string) []byte {
	const context = 64
	width := len(embeddertest.Embedding("", ""))
	var g gguf
	g.set("general.architecture", ggufString, "bert")
	g.set("tokenizer.ggml.model", ggufString, "bert")
	g.set("bert.attention.causal", ggufBool, false)
	g.set("bert.attention.layer_norm_epsilon", ggufFloat32, float32(1e-12))
	for key, value := range map[string]int{
		"bert.context_length": context, "bert.embedding_length": width, "bert.feed_forward_length": width, "bert.block_count": 1,
		"bert.attention.head_count": 2, "bert.pooling_type": 1, "tokenizer.ggml.token_type_count": 2,
		"tokenizer.ggml.padding_token_id": 0, "tokenizer.ggml.unknown_token_id": 1, "tokenizer.ggml.bos_token_id": 2,
		"tokenizer.ggml.seperator_token_id": 3, "tokenizer.ggml.mask_token_id": 4, // as the format spells it
	} {
		g.set(key, ggufUint32, uint32(value))
	}
	var tokens []any
	var vectors []float32
	for _, token := range append([]string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}, words...) {
		if vectors = append(vectors, embeddertest.Embedding("tiny", token)...); token[0] != '[' {
			token = "▁" + token // which starts a word
		}
		tokens = append(tokens, token)
	}
	g.set("tokenizer.ggml.tokens", ggufArray, append([]any{uint32(ggufString), uint64(len(tokens))}, tokens...)...)

	g.add("token_embd.weight", width, vectors)
	g.add("token_types.weight", width, make([]float32, 2*width))
	g.add("position_embd.weight", width, make([]float32, context*width))
	for _, norm := range []string{"token_embd_norm", "blk.0.attn_output_norm", "blk.0.layer_output_norm"} {
		g.add(norm+".weight", width, slices.Repeat([]float32{1}, width))
		g.add(norm+".bias", width, make([]float32, width))
	}
	for _, part := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_up", "ffn_down"} {
		g.add("blk.0."+part+".weight", width, make([]float32, width*width))
		g.add("blk.0."+part+".bias", width, make([]float32, width))
	}

	var file bytes.Buffer
	writeGGUF(&file, []byte("GGUF"), uint32(3), uint64(g.tensors), uint64(g.settings), g.metadata.Bytes(), g.layout.Bytes())
	align(&file)
	return append(file.Bytes(), g.weights.Bytes()...)
}

// startLlama runs llama-server on a loopback address, without waiting for it to load its model.
func startLlama(t *testing.T, address, keyFile string, model []byte) (stop func()) {
	file := filepath.Join(t.TempDir(), "tiny.gguf")
	nodetest.Must(t, os.WriteFile(file, model, 0o600))
	host, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(t.Context(), "llama-server", "--model", file, "--embeddings", "--offline", "--threads", "1",
		"--host", host, "--port", port, "--api-key-file", keyFile)
	var log bytes.Buffer
	server.Stdout, server.Stderr = &log, &log
	if err := server.Start(); err != nil {
		t.Fatalf("%v; `make test-real` fetches llama.cpp", err)
	}
	stop = func() { _, _ = server.Process.Kill(), server.Wait() }
	t.Cleanup(func() {
		if stop(); t.Failed() {
			t.Logf("llama-server wrote:\n%s", log.Bytes()[max(0, log.Len()-4000):])
		}
	})
	return stop
}

func TestRealLlamaServerEmbeds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	nodetest.Must(t, listener.Close())
	address, keyFile := listener.Addr().String(), filepath.Join(t.TempDir(), "key")
	nodetest.Must(t, os.WriteFile(keyFile, []byte("sesame\n"), 0o600))
	model := tinyModel("checkout", "payment", "slow", "sluggish", "doctor", "physician", "beds", "full")
	stop := startLlama(t, address, keyFile, model)

	w := newTeam(t, nodetest.Start(t, func(c *node.Config) {
		c.Embedder, c.EmbedderModel, c.EmbedderKeyFile = "http://"+address+"/v1", "tiny", keyFile
	}))
	w.remember("full beds")
	w.remember(meant)
	long := w.remember(strings.Repeat("doctor ", 500))
	awaitEmbedded(t, w.Member, 3, "tiny")
	wantByMeaning(w.Member)
	w.Want(w.ann, "memory.recall", fieldsOf("query", strings.Repeat("physician ", 100), "limit", 1), `{"items":[{"id":"`+long+`"}],"notice":null}`)

	stop()
	wantByWords(t, w.Member, "not answering")
	w.remember("beds")
	startLlama(t, address, keyFile, model)
	awaitEmbedded(t, w.Member, 4, "tiny")
	awaitNoNotice(t, w.Member)
	wantByMeaning(w.Member)
	w.WantTrail(`{"op":"embedder.offer"}`, `[{"resource":"embedder:tiny"}]`) // the same model, so nothing was embedded again
}
