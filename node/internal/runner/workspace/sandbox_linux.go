package workspace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// start confines a thread, starts the command from it, and returns when that thread is gone.
// Until then the thread shares the command's sandbox and the runner's memory, and so
// would let the command trace or signal the runner.
func (j job) start(cmd *exec.Cmd) error {
	if j.abi == 0 {
		return cmd.Start()
	}
	rules, err := j.ruleset()
	if err != nil {
		return fmt.Errorf("making its sandbox: %w", err)
	}
	defer unix.Close(int(rules))

	var thread int
	started := make(chan error)
	go onSpareThread(func() {
		thread = unix.Gettid()
		if err := confineThread(rules, j.abi); err != nil {
			started <- fmt.Errorf("entering its sandbox: %w", err)
			return
		}
		started <- cmd.Start()
	})
	if err := <-started; err != nil {
		return err
	}
	for begun := time.Now(); !errors.Is(unix.Tgkill(os.Getpid(), thread, 0), unix.ESRCH); time.Sleep(100 * time.Microsecond) {
		if time.Since(begun) > callTimeout {
			return errors.Join(errors.New("the thread that made its sandbox did not end"), cmd.Process.Kill(), cmd.Wait())
		}
	}
	return nil
}

// onSpareThread runs f on a thread that ends with the calling goroutine.
func onSpareThread(f func()) {
	runtime.LockOSThread()
	if unix.Gettid() != os.Getpid() {
		f()
		return
	}
	// Go never ends the main thread. Holding it makes the next goroutine take another.
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onSpareThread(func() {
		close(moved)
		f()
	})
	<-moved
}

func confineThread(rules ruleset, abi int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return err
	}
	if err := ll.LandlockRestrictSelf(int(rules), 0); err != nil {
		return err
	}
	return filterCalls(abi)
}

// dropCapabilities leaves root only the power to use workspace files that others own.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}

// markLimit is a resource limit that Linux no longer enforces but every child inherits.
// A random value in it marks a command's processes, even those that leave its group.
const markLimit = unix.RLIMIT_LOCKS

// markFamily marks a process that has no children yet, and returns what kills it and all that come from it.
func markFamily(pid int) (kill func(), err error) {
	mark := 1<<61 | rand.Uint64N(1<<61)
	return func() { killMarked(mark) }, unix.Prlimit(pid, markLimit, &unix.Rlimit{Cur: mark, Max: mark}, nil)
}

func killMarked(mark uint64) {
	killed := map[int]bool{}
	for more := true; more; {
		more = false
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || killed[pid] {
				continue
			}
			var limit unix.Rlimit
			if unix.Prlimit(pid, markLimit, nil, &limit) == nil && limit.Max == mark {
				_ = unix.Kill(pid, unix.SIGKILL)
				killed[pid], more = true, true
			}
		}
	}
}
