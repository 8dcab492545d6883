package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"folkmoot/cmd/internal/process"
)

const nobody = 65534

// startPostgres returns the URL of a PostgreSQL with its default settings, which sync every commit.
func startPostgres(ctx context.Context, s settings) (url string, err error) {
	addr, err := process.FreeAddr()
	if err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(addr)
	dir := filepath.Join(s.dir, "postgres")
	command := func(words ...string) []string { return words }
	if err = os.Mkdir(dir, 0o700); err == nil && os.Geteuid() == 0 {
		// PostgreSQL does not run as root. The folders above s.dir must let nobody through.
		err = errors.Join(os.Chmod(s.dir, 0o711), os.Chown(dir, nobody, nobody))
		command = func(words ...string) []string {
			id := strconv.Itoa(nobody)
			return append([]string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "keep"}, words...)
		}
	}
	if err != nil {
		return "", err
	}
	create := command("initdb", "--pgdata", dir, "--username", "bench", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync")
	if out, err := exec.CommandContext(ctx, create[0], create[1:]...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb, which `make bench` fetches: %w\n%s", err, out)
	}
	serve := command("postgres", "-D", dir, "-h", host, "-p", port, "-k", "")
	p, err := process.Start(filepath.Join(s.dir, "postgres.log"), serve[0], serve[1:]...)
	if err != nil {
		return "", err
	}
	s.atEnd(func() { _ = p.Stop() })
	return "postgres://bench@" + addr + "/postgres", p.Until(ctx, func(ctx context.Context) error {
		return exec.CommandContext(ctx, "pg_isready", "--host", host, "--port", port, "--username", "bench", "--dbname", "postgres").Run()
	})
}
