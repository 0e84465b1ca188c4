package machine

import "golang.org/x/sys/unix"

// ReadMemory counts three quarters as free. macOS compresses and swaps to make
// room, so what is free now says little.
func ReadMemory() Memory {
	m := Memory{Free: Unlimited, FreeInGroup: Unlimited}
	if total, err := unix.SysctlUint64("hw.memsize"); err == nil {
		m.Total, m.Free = total, total/4*3
	}
	return m
}

// Resident returns 0, since macOS tells only C programs.
func Resident() int64 { return 0 }

// PeakResident returns the most bytes that this process has had in memory.
func PeakResident() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return usage.Maxrss
}
