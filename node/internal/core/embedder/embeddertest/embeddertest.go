// Package embeddertest is a mock of an OpenAI-compatible embedder, for tests.
package embeddertest

import (
	"crypto/sha256"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"folkmoot/node"
)

const size = 64

// synonyms are all that the mock knows of meaning.
var synonyms = map[string]string{"sluggish": "slow", "payment": "checkout", "physician": "doctor", "medicine": "drug"}

// Embedding returns what a model makes of a text: the sum of a random vector for each word, which synonyms share.
func Embedding(model, text string) []float32 {
	sum := make([]float32, size)
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, word := range strings.FieldsFunc(strings.ToLower(text), separates) {
		if synonym, ok := synonyms[word]; ok {
			word = synonym
		}
		random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(model + "\x00" + word))))
		for i := range sum {
			sum[i] += float32(random.NormFloat64())
		}
	}
	return sum
}

// Request is what the mock was asked.
type Request struct {
	Model string
	Input []string
	Key   string `json:"-"`
}

// Has reports whether any of the texts has these words.
func (r Request) Has(words string) bool {
	return slices.ContainsFunc(r.Input, func(text string) bool { return strings.Contains(text, words) })
}

// Hook sees each request first, and may wait or change it. It returns a status and a message to refuse it, or else zero.
type Hook func(r *Request) (status int, message string)

// Server is a running mock.
type Server struct {
	URL string

	mu       sync.Mutex
	hook     Hook
	requests []Request
}

// New starts a mock, which ends with the test.
func New(t testing.TB) *Server {
	s, mux := &Server{}, http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", s.serve)
	running := httptest.NewServer(mux)
	t.Cleanup(running.Close)
	s.URL = running.URL + "/v1"
	return s
}

// Flags gives a member the mock as its embedder.
func (s *Server) Flags(model string) func(*node.Config) {
	return func(c *node.Config) { c.Embedder, c.EmbedderModel = s.URL, model }
}

// SetHook replaces the hook, which may be nil.
func (s *Server) SetHook(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Requests returns those so far that have had these words in a text.
func (s *Server) Requests(words string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !r.Has(words) })
}

func (s *Server) serve(w http.ResponseWriter, request *http.Request) {
	r := Request{Key: strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")}
	if err := json.NewDecoder(request.Body).Decode(&r); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	hook := s.hook
	s.requests = append(s.requests, r)
	s.mu.Unlock()

	type object = map[string]any
	if hook != nil {
		if status, message := hook(&r); status != 0 {
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(object{"error": object{"message": message}}) // the member may have gone
			return
		}
	}
	var data []object
	for i, text := range slices.Backward(r.Input) { // only the index says which is which
		data = append(data, object{"index": i, "embedding": Embedding(r.Model, text)})
	}
	_ = json.NewEncoder(w).Encode(object{"data": data})
}
