package doctor

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/link/bind"
	"github.com/goclust/goclust/internal/sys/machine"
)

// Survey describes this machine, less its name and ranks. The caller knows the
// version of goclust, and which kernels it computes with here.
func Survey(version, kernels string) Host {
	h := Host{
		Version: version, Kernels: kernels, Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Cores:    min(runtime.NumCPU(), runtime.GOMAXPROCS(0)), // the second knows a container's limit
		MaxFiles: limit(unix.RLIMIT_NOFILE), MaxProcesses: limit(unix.RLIMIT_NPROC), MaxAddressBytes: limit(unix.RLIMIT_AS),
	}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		h.System = unix.ByteSliceToString(name.Release[:])
	}
	addrs, _ := bind.Rule{}.Addrs() // none is a finding
	for _, addr := range addrs {
		h.Addrs = append(h.Addrs, addr.String())
	}
	memory := machine.ReadMemory()
	h.MemoryBytes, h.AvailableBytes = memory.Total, min(memory.Total, memory.Free, memory.FreeInGroup)
	h.Load = load()
	return h
}

// limit is the one in force, after Go's runtime has raised what it can.
func limit(resource int) uint64 {
	var l unix.Rlimit
	if unix.Getrlimit(resource, &l) != nil || l.Cur == unix.RLIM_INFINITY {
		return 0
	}
	return l.Cur
}
