package doctor

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

func load() float64 {
	// Three averages of 32 bits, padding, and their scale.
	raw, _ := unix.SysctlRaw("vm.loadavg")
	if len(raw) < 24 {
		return 0
	}
	return float64(binary.NativeEndian.Uint32(raw)) / float64(max(1, binary.NativeEndian.Uint64(raw[16:])))
}
