package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"9fans.net/go/plan9"
	"9fans.net/go/plan9/client"
	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/door/ninep"
	"folkmoot/node/internal/op"
)

var fileVerbs = map[string]func(fsys *client.Fsys, path string) error{"ls": listFiles, "read": readFile, "write": writeFile, "rdwr": exchangeWithFile}

func (p *program) ninePCommand() command {
	return command{
		name: "9p", usage: "ls|read|write|rdwr PATH", summary: "Use the file tree without mounting it.",
		details: "write sends standard input. rdwr does so too, and then prints what the same open file answers, as session/new and generate do.",
		calls:   true, choices: []string{"ls", "rdwr", "read", "write"},
		setUp: func(*pflag.FlagSet) func([]string) error { return p.nineP },
	}
}

func (p *program) nineP(args []string) error {
	if len(args) == 1 && args[0] == "ls" {
		args = append(args, "/")
	}
	if len(args) != 2 || fileVerbs[args[0]] == nil {
		return usagef("9p takes ls, read, write or rdwr, and a path, as in: folkmoot 9p read session/idx")
	}
	if p.globals.json || p.globals.field != "" {
		return usagef("9p prints files as they are; leave out --json and --field")
	}
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	m, err := node.member(context.Background())
	if err != nil {
		return err
	}
	conn, err := m.dialFiles()
	if err != nil {
		return op.Unavailable("cannot reach the file tree at %s: %v; a proxy must pass the Upgrade header", m.url, err)
	}
	defer func() { _ = conn.Close() }()
	fsys, err := conn.Attach(nil, "", node.token)
	if err == nil {
		err = fileVerbs[args[0]](fsys, path.Clean("/"+args[1]))
	}
	return withKind(err, args[1])
}

func (m *member) dialFiles() (*client.Conn, error) {
	request, err := http.NewRequest(http.MethodGet, m.url+"/9p", nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {ninep.Protocol}}
	const patience = 10 * time.Second
	m.transport.DialContext = (&net.Dialer{Timeout: patience}).DialContext
	m.transport.TLSHandshakeTimeout, m.transport.ResponseHeaderTimeout = patience, patience
	response, err := m.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	socket, upgraded := response.Body.(io.ReadWriteCloser)
	if !upgraded {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return client.NewConn(socket)
}

// withKind gives the door's refusals their kinds back.
func withKind(err error, path string) error {
	text, isRefusal := errors.AsType[client.Error](err)
	if !isRefusal {
		return err
	}
	if kind, message, _ := strings.Cut(string(text), ": "); op.Kind(kind).Info().Kind == op.Kind(kind) {
		return &op.Error{Kind: op.Kind(kind), Message: message}
	}
	if isMissing(err) {
		return op.NotFound("there is no file %.200q; `folkmoot 9p ls` shows what there is", path)
	}
	return err
}

// isMissing knows the door's words, and the client library's for a walk that stopped short.
func isMissing(err error) bool {
	text, _ := errors.AsType[client.Error](err)
	return text == ninep.NoFile || strings.HasPrefix(string(text), "file '")
}

func listFiles(fsys *client.Fsys, path string) error {
	entry, err := fsys.Stat(path)
	if err != nil {
		return err
	}
	entries := []*plan9.Dir{entry}
	if entry.Mode&plan9.DMDIR != 0 {
		dir, err := fsys.Open(path, plan9.OREAD)
		if err != nil {
			return err
		}
		if entries, err = dir.Dirreadall(); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(os.Stdout)
	for _, entry := range entries {
		fmt.Fprintln(out, render.Safe(entry.Name))
	}
	return out.Flush()
}

func readFile(fsys *client.Fsys, path string) error {
	file, err := fsys.Open(path, plan9.OREAD)
	if err != nil {
		return err
	}
	return printFile(file)
}

func printFile(file *client.Fid) error {
	if !isTerminal(os.Stdout) {
		_, err := io.Copy(os.Stdout, file)
		return err
	}
	text, err := io.ReadAll(file)
	if err != nil || len(text) == 0 {
		return err
	}
	return printf("%s\n", strings.Join(render.SafeLines(string(text)), "\n"))
}

func writeFile(fsys *client.Fsys, path string) error {
	file, err := fsys.Open(path, plan9.OWRITE|plan9.OTRUNC)
	if isMissing(err) {
		file, err = fsys.Create(path, plan9.OWRITE, 0o600)
	}
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, os.Stdin); err != nil {
		return err // and the file is never closed, so nothing is saved
	}
	return file.Close()
}

func exchangeWithFile(fsys *client.Fsys, path string) error {
	file, err := fsys.Open(path, plan9.ORDWR)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, os.Stdin); err != nil {
		return err
	}
	if err := printFile(file); err != nil {
		return err
	}
	return file.Close()
}
