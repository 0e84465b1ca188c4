package launch

import "syscall"

// dieWithParent keeps an ssh that is still connecting from outliving a killed launcher.
func dieWithParent(attr *syscall.SysProcAttr) {
	attr.Pdeathsig = syscall.SIGKILL
}
