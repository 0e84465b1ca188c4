//go:build !static

package main

import (
	"github.com/ebitengine/purego"

	"github.com/goclust/goclust/internal/sys/machine"
)

// glibc reserves 64 MiB of addresses for each new thread's malloc, though ours
// hardly call it. Under ulimit -v, that would take the room of the model.
func init() {
	if machine.Mappable() == machine.Unlimited {
		return
	}
	arenaMax := -8 // M_ARENA_MAX
	if mallopt, err := purego.Dlsym(purego.RTLD_DEFAULT, "mallopt"); err == nil {
		purego.SyscallN(mallopt, uintptr(arenaMax), 1)
	}
}
