//go:build real

// Package servertest runs llama.cpp's server and Ollama on loopback, with tiny models that a test writes.
package servertest

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// Server is a model server's process, which ends with the test.
type Server struct {
	URL  string // ends in /v1
	Stop func()

	logFile string
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	nodetest.Must(t, listener.Close())
	return listener.Addr().String()
}

func start(t *testing.T, address string, env []string, program string, args ...string) *Server {
	s := &Server{URL: "http://" + address + "/v1", logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.logFile)
	nodetest.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	process := exec.CommandContext(ctx, program, args...)
	process.Env, process.Stdout, process.Stderr = env, log, log
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) } // so that Ollama stops its own children
	process.WaitDelay = 10 * time.Second
	s.Stop = func() { cancel(); _ = process.Wait() }
	if err := process.Start(); err != nil {
		t.Fatalf("%v; `make test-real` fetches it", err)
	}
	nodetest.Must(t, log.Close())
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			text := s.Log()
			t.Logf("%s wrote:\n%s", program, text[max(0, len(text)-4000):])
		}
	})
	return s
}

// Log returns what the server has written so far.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.logFile) // start made it
	return string(text)
}

// Await waits until the server answers.
func (s *Server) Await(t *testing.T) *Server {
	nodetest.Eventually(t, "the model server answers", func() bool {
		response, err := http.Get(s.URL + "/models")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return s
}

func save(t *testing.T, name string, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), name)
	nodetest.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

// StartLlama runs llama-server, without waiting for it to load its model.
func StartLlama(t *testing.T, address string, model []byte, flags ...string) *Server {
	host, port, _ := net.SplitHostPort(address)
	flags = append(flags, "--model", save(t, "tiny.gguf", model), "--offline", "--threads", "1", "--host", host, "--port", port)
	return start(t, address, nil, "llama-server", flags...)
}

// StartOllama runs Ollama with a context of so many tokens, and creates the model "tiny" with a chat template in Go's syntax.
func StartOllama(t *testing.T, model []byte, template string, tokens int) *Server {
	address := FreeAddress(t)
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OLLAMA_HOST=" + address, "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(tokens),
		"OLLAMA_NO_CLOUD=1", // or it would fetch a list of models from its makers
	}
	s := start(t, address, env, "ollama", "serve").Await(t)
	recipe := "FROM " + save(t, "tiny.gguf", model) + "\nPARAMETER num_thread 1\nTEMPLATE \"\"\"" + template + `"""`
	create := exec.CommandContext(t.Context(), "ollama", "create", "tiny", "--file", save(t, "Modelfile", []byte(recipe)))
	create.Env = env
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return s
}
