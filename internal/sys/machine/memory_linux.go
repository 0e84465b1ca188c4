package machine

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// ReadMemory returns the memory as it is now.
func ReadMemory() Memory { return memoryIn(os.DirFS("/")) }

// memoryIn reads /proc, and this process's cgroups and those above them.
func memoryIn(root fs.FS) Memory {
	total, _ := number(root, "proc/meminfo", "MemTotal:")
	m := Memory{Total: total << 10, Free: Unlimited, FreeInGroup: Unlimited}
	if kib, ok := number(root, "proc/meminfo", "MemAvailable:"); ok {
		m.Free = kib << 10
	}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // with none there is no limit
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		mount, limitFile, usageFile, prefix := "sys/fs/cgroup", "memory.max", "memory.current", ""
		if len(fields) == 3 && fields[1] == "memory" {
			mount, limitFile, usageFile, prefix = "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
		} else if len(fields) != 3 || fields[1] != "" {
			continue
		}
		for dir := path.Join(mount, fields[2]); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			limit, limited := number(root, path.Join(dir, limitFile), "")
			if !limited {
				continue
			}
			m.Total = min(m.Total, limit)
			usage, _ := number(root, path.Join(dir, usageFile), "")
			active, _ := number(root, path.Join(dir, "memory.stat"), prefix+"active_file ")
			inactive, _ := number(root, path.Join(dir, "memory.stat"), prefix+"inactive_file ")
			if free := limit - min(limit, usage-min(usage, active+inactive)); free < m.FreeInGroup {
				m.FreeInGroup, m.Group = free, identify(root, dir)
			}
		}
	}
	return m
}

// identify tells cgroups apart, though each container calls its own "/".
func identify(root fs.FS, dir string) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, dir)
	if info, err := fs.Stat(root, dir); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			fmt.Fprint(h, stat.Ino)
		}
	}
	return h.Sum64()
}

// Resident returns the bytes that this process has in memory, or 0 if the
// system does not say.
func Resident() int64 { return ownStatus("VmRSS:") }

// PeakResident returns the most that Resident has been. getrusage would also
// count the process that started this one.
func PeakResident() int64 { return ownStatus("VmHWM:") }

func ownStatus(key string) int64 {
	kib, _ := number(os.DirFS("/"), "proc/self/status", key)
	return int64(kib << 10)
}

// number returns what follows a key at the start of a line.
func number(root fs.FS, name, key string) (n uint64, ok bool) {
	text, _ := fs.ReadFile(root, name)
	for line := range strings.Lines(string(text)) {
		if rest, found := strings.CutPrefix(line, key); found {
			_, err := fmt.Sscan(rest, &n)
			return n, err == nil
		}
	}
	return 0, false
}
