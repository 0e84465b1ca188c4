package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/sys/cure"
)

// Finding is something that stops a job, or only slows it.
type Finding struct {
	Fatal bool     `json:"fatal"`
	Where []string `json:"where"` // hosts, or pairs of them
	What  string   `json:"what"`
	Cure  string   `json:"cure"`
}

// Fail records an error that stops a job.
func (r *Report) Fail(where string, err error) { r.addError(true, where, err) }

func (r *Report) addError(fatal bool, where string, err error) {
	what, remedy := cure.Of(err)
	r.add(fatal, where, what, cmp.Or(remedy, "see the message, and try again"))
}

// add tells once of what is the same in many places.
func (r *Report) add(fatal bool, where, what, remedy string) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.What == what && f.Cure == remedy })
	if i < 0 {
		i, r.Findings = len(r.Findings), append(r.Findings, Finding{Fatal: fatal, What: what, Cure: remedy})
	}
	r.Findings[i].Where = append(r.Findings[i].Where, where)
}

// Fatal counts the findings that stop a job.
func (r *Report) Fatal() int {
	n := 0
	for _, f := range r.Findings {
		if f.Fatal {
			n++
		}
	}
	return n
}

// Diagnose adds the findings that follow from the hosts and pairs, as measured
// with these settings.
func (r *Report) Diagnose(settings jobenv.Settings) {
	size := 0
	var answered []Host
	for _, h := range r.Hosts {
		size += h.Ranks
		if h.err == nil {
			answered = append(answered, h)
		} else {
			r.Fail(h.Name, h.err)
		}
	}
	for _, h := range answered {
		r.checkCompute(h, answered[0])
		r.checkLimits(h, size)
	}
	r.checkRDMA()
	r.checkGPUs()
	r.checkPairs(settings.Links)
}

func (r *Report) checkCompute(h, first Host) {
	if h.Version != first.Version {
		r.add(false, h.Name, fmt.Sprintf("runs goclust %s, and %s runs %s", h.Version, first.Name, first.Version), "build every binary from the same source")
	}
	switch {
	case h.Kernels == plainKernels:
		r.add(false, h.Name, "has no SIMD that goclust can use, so models run many times slower",
			"in a virtual machine, pass the host's CPU through (AVX2 or NEON is needed); else leave the host out")
	case h.Kernels != first.Kernels && first.Kernels != plainKernels:
		r.add(false, h.Name, fmt.Sprintf("computes with %s on %s, and %s with %s on %s, so the slower sets the pace", h.Kernels, h.Platform, first.Name, first.Kernels, first.Platform),
			"for one model, use hosts of one kind")
	}
	if h.Ranks > h.Cores {
		r.add(false, h.Name, fmt.Sprintf("has more ranks (%d) than cores (%d), so they take turns", h.Ranks, h.Cores), fmt.Sprintf("give it slots=%d", h.Cores))
	}
	if h.Load > float64(h.Cores) {
		r.add(false, h.Name, "is busy with other work, and every rank will wait for it", `find the work with "top", or leave the host out`)
	}
}

// plainKernels is what the engine calls its kernels where it has no assembly.
const plainKernels = "Go"

func (r *Report) checkLimits(h Host, size int) {
	const memoryPerRank, leastAddressSpace, spareFiles, spareThreads = 256 << 20, 8 << 30, 64, 16
	if h.AvailableBytes > 0 && h.AvailableBytes < uint64(h.Ranks)*memoryPerRank {
		r.add(false, h.Name, fmt.Sprintf("has under %s of free memory for each rank", bytesText(memoryPerRank)), "stop other programs, or give it fewer slots")
	}
	// Rank 0 has two connections to each other rank, and an agent three files for each of its own.
	if files := uint64(max(2*size, 3*h.Ranks) + spareFiles); h.MaxFiles > 0 && h.MaxFiles < files {
		r.add(true, h.Name, fmt.Sprintf("allows %d open files, and %d ranks may need %d", h.MaxFiles, size, files),
			`raise "nofile" in /etc/security/limits.conf, or "ulimit -n" in the login script`)
	}
	if threads := uint64(h.Ranks*spareThreads + 2*h.Cores); h.MaxProcesses > 0 && h.MaxProcesses < threads {
		r.add(true, h.Name, fmt.Sprintf("allows %d processes and threads, and its ranks may need %d", h.MaxProcesses, threads),
			`raise "nproc" in /etc/security/limits.conf, or "ulimit -u" in the login script`)
	}
	if h.MaxAddressBytes > 0 && h.MaxAddressBytes < max(h.MemoryBytes, leastAddressSpace) {
		r.add(false, h.Name, fmt.Sprintf("limits a process to %s of addresses, which mapped models count against", bytesText(h.MaxAddressBytes)),
			`remove "ulimit -v" from the login script, or "as" from /etc/security/limits.conf`)
	}
}

func (r *Report) checkPairs(links []string) {
	const slowMicros, slowRate = 1000, 50e6
	var rates []float64
	for _, p := range r.Pairs {
		rates = append(rates, p.BytesPerSecond)
	}
	slices.Sort(rates)
	allows := func(link string) bool { return len(links) == 0 || slices.Contains(links, link) }
	for _, p := range r.Pairs {
		warn := func(what, remedy string) { r.add(false, p.From+" to "+p.To, what, remedy) }
		switch {
		case p.From == p.To:
			if p.Link != "shm" && allows("shm") && strings.HasPrefix(r.Hosts[0].Platform, "linux/") {
				warn("cannot share memory, so data takes the slower way of sockets", "run a host's ranks as one user, in one container")
			}
		case p.Link == "mux" && allows("tcp"):
			warn("cannot connect directly, so data is relayed over ssh, which is slower",
				"open a range of TCP ports between the hosts, and name it with --ports")
		case p.BytesPerSecond < slowRate:
			warn("moves under 50 MB/s, less than half of gigabit Ethernet",
				`check the cable and the port's speed with "ethtool", or choose a faster network with --interface`)
		case p.LatencyMicros > slowMicros:
			warn("takes over 1 ms a message, which a sharded model pays at every layer",
				"use a cable in place of Wi-Fi or a VPN, and choose it with --interface")
		case p.BytesPerSecond < rates[len(rates)/2]/3:
			warn("moves under a third of what most pairs do", "look for a bad cable or a shared uplink, or choose one network with --interface")
		}
	}
}
