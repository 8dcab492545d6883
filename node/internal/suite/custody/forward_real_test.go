//go:build real && linux

package custody_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

// rsyslog is the real one, with the configuration that the manual shows.
type rsyslog struct {
	syslogSite
	t   *testing.T
	dir string
	cmd *exec.Cmd
}

func newRsyslog(t *testing.T) *rsyslog {
	site, listener := newSyslogSite(t)
	must(t, listener.Close())
	r := &rsyslog{syslogSite: site, t: t, dir: t.TempDir()}
	page, err := os.ReadFile("../../../../docs/syslog.md")
	must(t, err)
	_, port, _ := net.SplitHostPort(site.address)
	config := strings.NewReplacer(
		"/etc/rsyslog.d/members-ca.pem", site.client.cert, "/etc/rsyslog.d/cert.pem", site.server.cert, "/etc/rsyslog.d/key.pem", site.server.key,
		`port="6514"`, `address="127.0.0.1" port="`+port+`"`, "/var/log", r.dir,
	).Replace(regexp.MustCompile("(?s)```rsyslog\n(.*?)```").FindStringSubmatch(string(page))[1])
	must(t, os.WriteFile(filepath.Join(r.dir, "conf"), []byte(config), 0o600))
	t.Cleanup(func() { r.stop(syscall.SIGKILL) })
	return r
}

func (r *rsyslog) start() {
	cmd := exec.Command("/usr/sbin/rsyslogd", "-n", "-iNONE", "-f", filepath.Join(r.dir, "conf"))
	cmd.Stderr = r.t.Output()
	must(r.t, cmd.Start())
	r.cmd = cmd
}

func (r *rsyslog) stop(signal os.Signal) {
	if r.cmd != nil {
		_, _ = r.cmd.Process.Signal(signal), r.cmd.Wait() // it ends by that signal
		r.cmd = nil
	}
}

// received leaves out a line that a kill has cut short.
func (r *rsyslog) received() (messages []syslogged) {
	file, _ := os.ReadFile(filepath.Join(r.dir, "folkmoot-audit.jsonl"))
	for line := range strings.Lines(string(file)) {
		var message syslogged
		if json.Unmarshal([]byte(line), &message) == nil {
			messages = append(messages, message)
		}
	}
	return messages
}

func TestRealRsyslogGetsEveryRecordAcrossRestarts(t *testing.T) {
	t.Parallel()
	receiver := newRsyslog(t)
	receiver.start()
	m := nodetest.Start(t, receiver.flags, func(c *node.Config) { c.Clock = nil })
	written := 0
	write := func() {
		for range 100 {
			written++
			m.Do(m.Admin, "memory.stash", nodetest.Object("key", fmt.Sprint("größe \"", written), "value", 1))
		}
	}
	write()
	wantWholeTrail(t, m, receiver.received)

	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		write()
		receiver.stop(signal)
		write()
		receiver.start()
		wantWholeTrail(t, m, receiver.received)
	}
	write()
	m.Restart()
	write()
	wantWholeTrail(t, m, receiver.received)
	awaitConfirmed(t, m)

	before := receiver.received()
	m.Restart()
	m.Agent("ann", "observer")
	nodetest.Eventually(t, "the next record arrives", func() bool { return len(receiver.received()) > len(before) })
	if next, last := receiver.received()[len(before)], before[len(before)-1]; next.Seq != last.Seq+1 {
		t.Errorf("after a restart with all confirmed, record %d follows %d", next.Seq, last.Seq)
	}
}
