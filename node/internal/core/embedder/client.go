package embedder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/modelapi"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/vector"
)

const (
	embeddingsPath = "embeddings"

	// A text is cut to maxTextBytes. If the embedder finds it too long, it is cut further, down to minTextBytes.
	maxTextBytes, minTextBytes = 8 << 10, 16
	// maxNumberBytes has room for a number of an answer, however it is printed and indented.
	maxNumberBytes = 64
)

// Client asks an OpenAI-compatible server for embeddings.
type Client struct {
	api   *modelapi.Endpoint
	model string
}

// NewClient checks a member's flags, and returns nil if they name no embedder. It opens no connection.
func NewClient(address, model, keyFile string) (*Client, error) {
	switch {
	case address == "" && model == "" && keyFile == "":
		return nil, nil
	case address == "":
		return nil, errors.New("--embedder-model and --embedder-key-file need an embedder; add --embedder http://HOST/v1")
	case len(model) > op.MaxNameBytes:
		return nil, fmt.Errorf("--embedder-model is longer than %d bytes; give the model's name", op.MaxNameBytes)
	}
	api, err := modelapi.New("--embedder", address, embeddingsPath, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--embedder: %w", err)
	}
	return &Client{api, model}, nil
}

// slowError is the failure to answer within so long.
type slowError time.Duration

func (e slowError) Error() string {
	return fmt.Sprintf("it did not answer within %v", time.Duration(e))
}

// within returns a context whose end is a slowError.
func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, slowError(limit))
}

// embed makes one request, and returns an embedding for each text, all of one size.
func (c *Client) embed(ctx context.Context, texts ...string) (embeddings [][]float32, err error) {
	request := struct {
		Model  string   `json:"model,omitempty"`
		Input  []string `json:"input"`
		Format string   `json:"encoding_format"`
	}{Model: c.model, Format: "float"}
	for _, text := range texts {
		request.Input = append(request.Input, cut(text, maxTextBytes))
	}
	err = c.api.Exchange(ctx, http.MethodPost, embeddingsPath, op.Encode(request), func(body io.Reader, _ string) (err error) {
		embeddings, err = readEmbeddings(body, len(texts))
		return err
	})
	return embeddings, err
}

var errNotEmbeddings = errors.New("its answer is not one embedding for each text; check the model, and that the URL ends in /v1")

func readEmbeddings(body io.Reader, count int) ([][]float32, error) {
	whole, err := io.ReadAll(io.LimitReader(body, int64(count+1)*vector.MaxSize*maxNumberBytes))
	if err != nil {
		return nil, modelapi.Broken("its answer broke off", err)
	}
	var answer struct {
		Data []struct {
			Index     *int
			Embedding []float32
		}
	}
	if json.Unmarshal(whole, &answer) != nil || len(answer.Data) != count {
		return nil, errNotEmbeddings
	}
	embeddings := make([][]float32, count)
	for i, item := range answer.Data {
		if item.Index != nil {
			i = *item.Index
		}
		switch size := len(item.Embedding); {
		case i < 0 || i >= count || embeddings[i] != nil || size == 0 || size != len(answer.Data[0].Embedding):
			return nil, errNotEmbeddings
		case size > vector.MaxSize:
			return nil, fmt.Errorf("its embeddings have %d numbers, and the limit is %d; use a smaller model", size, vector.MaxSize)
		}
		embeddings[i] = item.Embedding
	}
	return embeddings, nil
}

// embedToFit embeds one text, of which it drops a quarter for as long as the embedder finds it too long.
func (c *Client) embedToFit(ctx context.Context, text string) ([]float32, error) {
	for text = cut(text, maxTextBytes); ; text = cut(text, len(text)*3/4) {
		embeddings, err := c.embed(ctx, text)
		if err == nil {
			return embeddings[0], nil
		}
		if !tooLong(err) || len(text) <= minTextBytes {
			return nil, err
		}
	}
}

// cut returns at most so many bytes from the start of a text, in whole characters.
func cut(text string, most int) string {
	return strings.ToValidUTF8(text[:min(len(text), most)], "")
}

// excess has the ways, beside naming the context, in which servers refuse a long text. llama.cpp's is "too large to process".
var excess = regexp.MustCompile(`(?i)too (large|long|many tokens)|(less|fewer) than \d+ tokens|maximum (model|input|sequence) length`)

func tooLong(err error) bool {
	f, ok := errors.AsType[*modelapi.Fault](err)
	return ok && !isBusy(err) && (f.Overflow() || f.Status == http.StatusRequestEntityTooLarge || excess.MatchString(f.Message))
}

// isBusy reports whether the embedder has asked for a pause, which says nothing about the text.
func isBusy(err error) bool {
	return hasStatus(err, http.StatusTooManyRequests, http.StatusServiceUnavailable)
}

func hasStatus(err error, statuses ...int) bool {
	f, ok := errors.AsType[*modelapi.Fault](err)
	return ok && slices.Contains(statuses, f.Status)
}
