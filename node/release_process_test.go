//go:build real && linux

package node_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"folkmoot/node/internal/redis/redistest"
)

// This file runs a fixture's scripts on real processes, of this version and of the last release.

// lastRelease is the last commit that wrote format 1.
const lastRelease = "36e70da"

// buildCommit compiles a commit of this repository.
func buildCommit(t *testing.T, commit string) (program string) {
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	if output, err := exec.Command("git", "-C", "..", "archive", "--output", archive, commit).CombinedOutput(); err != nil {
		t.Fatalf("this test builds the commit %s, and git cannot give it; use a full clone, or run `git fetch --unshallow`: %v\n%s", commit, err, output)
	}
	succeed(t, exec.Command("tar", "-xf", archive, "-C", source).Run())
	return buildProgram(t, source)
}

func buildProgram(t *testing.T, source string) (program string) {
	program, began := filepath.Join(t.TempDir(), "folkmoot"), time.Now()
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", program, "./cmd/folkmoot")
	build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", source, err, output)
	}
	t.Logf("built %s in %v, with %v of CPU", source, time.Since(began).Round(time.Second), build.ProcessState.UserTime().Round(time.Second))
	return program
}

// command has none of the caller's FOLKMOOT_ settings, and does not outlive the test.
func command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "FOLKMOOT_") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// machine is a member's directory and addresses, on which one version after another is run.
type machine struct {
	t                             *testing.T
	name, dir                     string
	redisAddr, httpAddr, raftAddr string

	process *os.Process
	exited  chan struct{}
}

func newMachine(t *testing.T, name string) *machine {
	addresses := reserveBlock(t)
	m := &machine{t: t, name: name, dir: filepath.Join(t.TempDir(), name), redisAddr: addresses[0], httpAddr: addresses[1], raftAddr: addresses[2]}
	t.Cleanup(func() {
		if m.process != nil {
			m.end(syscall.SIGKILL)
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%s", name, m.log())
		}
	})
	return m
}

func (m *machine) URL() string       { return "http://" + m.httpAddr }
func (m *machine) RedisAddr() string { return m.redisAddr }

func (m *machine) start(program string, flags ...string) {
	log, err := os.OpenFile(m.dir+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	succeed(m.t, err)
	defer log.Close()
	cmd := command(program, append([]string{
		"serve", "--name", m.name, "--data-dir", m.dir, "--redis-addr", m.redisAddr, "--http-addr", m.httpAddr, "--raft-addr", m.raftAddr,
	}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	succeed(m.t, cmd.Start())
	exited := make(chan struct{})
	m.process, m.exited = cmd.Process, exited
	go func() { _ = cmd.Wait(); close(exited) }()
}

func (m *machine) running() bool {
	select {
	case <-m.exited:
		return false
	default:
		return true
	}
}

// end sends a signal, and waits until the process is gone.
func (m *machine) end(signal os.Signal) {
	_ = m.process.Signal(signal) // it may have exited
	await(m.t, m.name+" exits", func() bool { return !m.running() })
}

func (m *machine) log() string {
	text, _ := os.ReadFile(m.dir + ".log")
	return string(text)
}

// ask makes one request, and returns its status and body, or nothing if there was no answer.
func (m *machine) ask(method, path, token, body string) string {
	request, err := http.NewRequestWithContext(m.t.Context(), method, m.URL()+path, strings.NewReader(body))
	succeed(m.t, err)
	request.Close, request.Header = true, http.Header{"Content-Type": {"application/json"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Timeout: fixturePatience}).Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(answer)
}

// awaitReadiness waits until /readyz has the words in its status or body.
func (m *machine) awaitReadiness(words string) {
	m.t.Helper()
	await(m.t, m.name+" answers /readyz with "+words, func() bool { return strings.Contains(m.ask(http.MethodGet, "/readyz", "", ""), words) })
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(fixturePatience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// use sends the scripts' lines to these members from now on, once they are ready.
func (f *fixture) use(machines ...*machine) {
	f.t.Helper()
	f.http.CloseIdleConnections()
	f.doors, f.redis = nil, map[string]*redistest.Conn{}
	for _, m := range machines {
		m.awaitReadiness("200 OK")
		f.doors = append(f.doors, m)
	}
}

// tryCommand runs the command line as admin, and returns what it printed on each stream.
func (f *fixture) tryCommand(program string, args ...string) (output, complaint string, err error) {
	cmd := command(program, args...)
	cmd.Env = append(cmd.Env, "FOLKMOOT_URL="+f.doors[0].URL(), "FOLKMOOT_TOKEN="+f.Values["admin"], "FOLKMOOT_PASSPHRASE="+f.Values["passphrase"])
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	return string(stdout), stderr.String(), err
}

func (f *fixture) command(program string, args ...string) string {
	f.t.Helper()
	output, complaint, err := f.tryCommand(program, args...)
	if err != nil {
		f.t.Fatalf("folkmoot %s: %v\n%s%s", strings.Join(args, " "), err, output, complaint)
	}
	return output
}

// saveOutput keeps what a command prints in a file, and returns the file's path.
func (f *fixture) saveOutput(program string, args ...string) string {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "output")
	succeed(f.t, os.WriteFile(path, []byte(f.command(program, args...)), 0o600))
	return path
}
