package main

import (
	"errors"
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// withSlowSyncs calls work, and adds a delay to each fsync and fdatasync of the programs that work's own
// goroutine starts. They must have ended when it returns. It needs Linux 5.19, and no privilege.
//
// A seccomp filter, which those programs inherit, stops each sync until this process lets it go on.
// So any program can be slowed, its files stay on the real disk, and no other system call costs more.
func withSlowSyncs(delay time.Duration, work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that the filtered thread ends with this goroutine
		listener, err := filterSyncs()
		if err != nil {
			done <- fmt.Errorf("slow syncs need seccomp notifications, as in Linux 5.19: %w", err)
			return
		}
		go delaySyncs(listener, delay)
		done <- work()
	}()
	return <-done
}

// filterSyncs puts the filter on the calling thread, and returns the descriptor on which its syncs are announced.
func filterSyncs() (listener int, _ error) {
	const jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: jumpIfEqual, K: unix.SYS_FSYNC, Jt: 2},
		{Code: jumpIfEqual, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	// Without the last flag, a signal would make a sync start its delay again.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// These are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id uint64
		_  [72]byte
	}
	notificationReply struct {
		id    uint64
		_     [12]byte
		flags uint32
	}
)

// delaySyncs lets each sync go on after the delay, until no thread has the filter.
func delaySyncs(listener int, delay time.Duration) {
	defer unix.Close(listener)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue // interrupted
		}
		if ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var stopped notification
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&stopped)) != nil {
			continue // the caller was interrupted or killed
		}
		go func() {
			// time.Sleep can be a millisecond late.
			for left := unix.NsecToTimespec(int64(delay)); errors.Is(unix.Nanosleep(&left, &left), unix.EINTR); {
			}
			reply := notificationReply{id: stopped.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			// Any other error means that the caller is gone.
			for errors.Is(ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)), unix.EINTR) {
			}
		}()
	}
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
