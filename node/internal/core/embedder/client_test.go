package embedder

import (
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/modelapi"
)

func TestAnAnswerNeedsOneEmbeddingForEachText(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{
		`{"data":[{"embedding":[1,2]},{"embedding":[3,4]}]}`,
		`{"data":[{"index":1,"embedding":[3,4]},{"index":0,"embedding":[1,2]}]}`,
	} {
		got, err := readEmbeddings(strings.NewReader(answer), 2)
		if err != nil || !slices.Equal(slices.Concat(got...), []float32{1, 2, 3, 4}) {
			t.Errorf("%s gave %v, %v", answer, got, err)
		}
	}
	for _, second := range []string{
		``, `,{"embedding":[3]}`, `,{"embedding":[]}`, `,{"index":0,"embedding":[3,4]}`, `,{"index":2,"embedding":[3,4]}`,
		`,{"embedding":[3,1e99]}`, `,{"embedding":"AACAPw=="}`, `,{"embedding":[[3,4]]}`, `,{"embedding":[3,4]},{"embedding":[5,6]}`,
	} {
		if got, err := readEmbeddings(strings.NewReader(`{"data":[{"embedding":[1,2]}`+second+`]}`), 2); err == nil {
			t.Errorf("%s gave %v", second, got)
		}
	}
}

func TestEachServersRefusalOfALongTextIsKnown(t *testing.T) {
	t.Parallel()
	for fault, want := range map[modelapi.Fault]bool{
		{Status: 500, Message: "input is too large to process, please increase the physical batch size"}: true, // llama.cpp
		{Status: 400, Message: "the input length exceeds the context length"}:                            true, // Ollama
		{Status: 400, Message: "This model's maximum context length is 512 tokens."}:                     true, // vLLM
		{Status: 413}: true,
		{Status: 429, Message: "too many tokens this minute"}: false,
		{Status: 500, Message: "out of memory"}:               false,
	} {
		if tooLong(&fault) != want {
			t.Errorf("%+v is too long: %v", fault, !want)
		}
	}
}

func FuzzEmbeddings(f *testing.F) {
	f.Add(`{"data":[{"index":1,"embedding":[3,4e-2]},{"embedding":[1,2],"index":0}]}`)
	f.Fuzz(func(t *testing.T, answer string) {
		if got, err := readEmbeddings(strings.NewReader(answer), 2); err == nil && (len(got[0]) == 0 || len(got[0]) != len(got[1])) {
			t.Fatalf("it gave %v", got)
		}
	})
}
