package machine

import (
	"testing"
	"testing/fstest"
)

func TestMemoryKeepsToCgroups(t *testing.T) {
	for name, c := range map[string]struct {
		files          map[string]string
		total, inGroup uint64
	}{
		"no cgroup": {nil, 8000 << 10, Unlimited},
		"version 2, limited above": {map[string]string{
			"proc/self/cgroup":                  "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max":      "1000\n", "sys/fs/cgroup/job/memory.current": "900\n",
			"sys/fs/cgroup/job/memory.stat": "anon 300\ninactive_file 400\nactive_file 200\n",
		}, 1000, 700},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu,cpuacct:/x\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "1100\n",
			"sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 150\n",
		}, 1000, 50},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:  8000 kB\nMemFree: 1 kB\nMemAvailable:   4000 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryIn(root); got.Total != c.total || got.Free != 4000<<10 || got.FreeInGroup != c.inGroup {
			t.Errorf("%s: got %+v, want %d in all and %d in the group", name, got, c.total, c.inGroup)
		}
	}
}

func TestResidentIsInBytes(t *testing.T) {
	if now, peak := Resident(), PeakResident(); now < 1<<20 || peak < 1<<20 || peak > 1<<30 {
		t.Errorf("%d bytes are resident, and at most %d were", now, peak)
	}
}
