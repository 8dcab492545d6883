package subprocess

import "syscall"

// dieWithParent keeps the command from outliving a program that was killed outright.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
