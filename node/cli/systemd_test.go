//go:build unix

package cli_test

import (
	"net"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestServeUnderSystemd(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	socket := filepath.Join(dir, "n")
	systemd, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	expect := func(state string) {
		t.Helper()
		message := make([]byte, 100)
		_ = systemd.SetReadDeadline(time.Now().Add(time.Minute))
		if n, _, err := systemd.ReadFrom(message); string(message[:n]) != state {
			t.Fatalf("systemd heard %q (%v), want %s", message[:n], err, state)
		}
	}

	serve := exec.CommandContext(t.Context(), "folkmoot", "serve", "--data-dir", filepath.Join(dir, "data"),
		"--redis-addr", "off", "--http-addr", "off", "--raft-addr", "127.0.0.1:0")
	serve.Env = []string{"NOTIFY_SOCKET=" + socket}
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	expect("READY=1")
	if err := serve.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	expect("STOPPING=1")
	if err := serve.Wait(); err != nil {
		t.Errorf("serve did not stop cleanly: %v", err)
	}
}
