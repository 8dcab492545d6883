//go:build real && linux

package packaging_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The switch has an address on the machines' network, and one to which they have no route.
const (
	switchAddress   = "10.77.0.254"
	unroutedAddress = "10.78.0.254"
	ordinaryUser    = "onduty"
)

const (
	scriptLimit = 3 * time.Minute
	// softwareTPM has systemd look for its TPM where a test may start swtpm, since a machine has no such device.
	softwareTPM = "SYSTEMD_TPM2_DEVICE=swtpm:host=127.0.0.1,port=2321"
)

// site is a network with no way out, and the media that its machines share. Its namespaces have no names, so they end with their processes.
type site struct {
	t                 *testing.T
	hub               string // the process whose network namespace is the switch
	transfer, backups string
	machines          map[string]*machine
	cables            int
}

func newSite(t *testing.T) *site {
	if os.Geteuid() != 0 {
		t.Fatal("this test makes namespaces, and so needs root")
	}
	hub := exec.Command("sleep", "infinity")
	hub.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if err := hub.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kill(hub) })
	s := &site{t: t, hub: strconv.Itoa(hub.Process.Pid), transfer: t.TempDir(), backups: t.TempDir(), machines: map[string]*machine{}}
	sh(t, ".", `chmod 777 "$2" "$3"
		nsenter -t "$1" -n ip -batch - <<-EOF
			link add switch type bridge
			address add $4/24 dev switch
			address add $5/24 dev switch
			link set switch up
		EOF`, s.hub, s.transfer, s.backups, switchAddress, unroutedAddress)
	return s
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// machine is a real systemd with a root, a network and processes of its own.
type machine struct {
	*site
	name, pid string
	init      *exec.Cmd
}

// boot starts a new machine named moot1, moot2 or moot3.
func (s *site) boot(name string) *machine {
	t := s.t
	group := newCgroup(t)
	defer group.Close()
	var console strings.Builder
	m := &machine{site: s, name: name, init: exec.Command("sh", "testdata/boot.sh", t.TempDir(), name, s.transfer, s.backups, softwareTPM)}
	m.init.Stdout, m.init.Stderr = &console, &console
	m.init.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWCGROUP,
		Pdeathsig:  syscall.SIGKILL, Setsid: true, UseCgroupFD: true, CgroupFD: int(group.Fd()),
	}
	if err := m.init.Start(); err != nil {
		t.Fatal(err)
	}
	m.pid, s.machines[name] = strconv.Itoa(m.init.Process.Pid), m
	t.Cleanup(func() {
		if t.Failed() && m.init.ProcessState == nil {
			journal, _ := m.command(context.Background(), "root", "journalctl --no-pager -n 25 -t folkmoot -t systemd").CombinedOutput()
			kill(m.init)
			t.Logf("%s:\n%s%s", name, console.String(), journal)
		}
		kill(m.init)
	})
	// Until its first process is systemd, entering the machine would find the host's files.
	sh(t, ".", `until [ "$(cat /proc/$1/comm)" = systemd ] && [ -S /proc/$1/root/run/systemd/private ]; do
			sleep 0.05
			[ -e /proc/$1/root/ ] && [ $SECONDS -lt 120 ] || exit 1
		done`, m.pid)

	s.cables++
	sh(t, ".", `nsenter -t "$2" -n nft -f testdata/watch.nft
		nsenter -t "$1" -n ip link add "$3" master switch up type veth peer name eth0 netns "$2"
		nsenter -t "$2" -n ip -batch - <<-EOF
			link set eth0 address 02:00:00:00:00:0$4 addrgenmode none
			address add 10.77.0.$4/24 dev eth0
			link set eth0 up
		EOF`, s.hub, m.pid, fmt.Sprint("cable", s.cables), name[len(name)-1:])
	m.run("root", `
		{ echo 127.0.0.1 localhost; for n in 1 2 3; do echo 10.77.0.$n moot$n; done; } >/etc/hosts
		echo nameserver `+switchAddress+` >/etc/resolv.conf
		useradd --create-home --shell /bin/bash `+ordinaryUser+`
		chown `+ordinaryUser+` /media/transfer
		systemctl start multi-user.target`)
	return m
}

// newCgroup makes a control group inside the test's own, for one systemd to manage.
func newCgroup(t *testing.T) *os.File {
	own := sh(t, ".", `echo "$(findmnt -n -f -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)"`)
	if !strings.HasPrefix(own, "/sys/fs/cgroup") {
		t.Fatal("this test needs cgroup v2, mounted under /sys/fs/cgroup")
	}
	dir, err := os.MkdirTemp(strings.TrimSpace(own), "folkmoot-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		var groups []string
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			if err := os.Remove(group); err != nil {
				t.Log(err)
			}
		}
	})
	group, err := os.Open(dir)
	if err == nil {
		err = group.Chmod(0o755) // as any other, so that a user's own systemd can reach its part
	}
	if err != nil {
		t.Fatal(err)
	}
	return group
}

// command is a script of the user's, with nothing of the test's environment.
func (m *machine) command(ctx context.Context, user, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "nsenter", "--target", m.pid, "--all", "runuser", "-u", user, "--",
		"bash", "-euo", "pipefail", "-c", "cd; umask 022; "+script)
	cmd.Env, cmd.WaitDelay = []string{"PATH=/usr/sbin:/usr/bin", "HOME=/root", "TERM=dumb", softwareTPM}, time.Second
	return cmd
}

// try types a script at a terminal, where a saved login counts.
func (m *machine) try(user, script string) (string, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), scriptLimit)
	defer cancel()
	cmd := m.command(ctx, user, `script -qec 'bash -euo pipefail -c "$TYPED"' /dev/null`)
	cmd.Env = append(cmd.Env, "TYPED="+script, "SYSTEMD_PAGER=")
	out, err := cmd.CombinedOutput()
	return strings.ReplaceAll(string(out), "\r\n", "\n"), err
}

func (m *machine) run(user, script string) string {
	m.t.Helper()
	out, err := m.try(user, script)
	if err != nil {
		m.t.Fatalf("%s@%s: %s\n%v:\n%s", user, m.name, script, err, out)
	}
	return out
}

var (
	strayPacket = regexp.MustCompile(`[\da-f.:]+ \. \w+ \. \d+`)
	noRoutes    = regexp.MustCompile(`Ip6?OutNoRoutes +[1-9]\d*`)
)

// strays is every attempt since boot to reach anything but a member. One with no route sends no packet, but the kernel counts it.
func (m *machine) strays() []string {
	seen := sh(m.t, ".", `nsenter -t "$1" -n sh -ec 'nft list set inet watch strays; nft list set inet watch strays6; nstat -asz "*OutNoRoutes"'`, m.pid)
	return append(strayPacket.FindAllString(seen, -1), noRoutes.FindAllString(seen, -1)...)
}

// lose cuts the machine's power for good.
func (m *machine) lose() {
	m.t.Helper()
	if strays := m.strays(); strays != nil {
		m.t.Errorf("%s tried to reach something other than a member: %q", m.name, strays)
	}
	kill(m.init)
}
