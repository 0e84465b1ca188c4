package environment

import "syscall"

func thisThread() int { return syscall.Gettid() }
