package launch

import "syscall"

// dieWithParent does nothing, as macOS has no such setting. There an ssh that is
// still connecting ends at its ConnectTimeout.
func dieWithParent(*syscall.SysProcAttr) {}
