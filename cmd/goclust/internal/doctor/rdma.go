package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/sys/cure"
)

// WithRDMA returns h with this machine's InfiniBand and RoCE ports, if it has any
// and the settings allow them.
func (h Host) WithRDMA(settings jobenv.Settings) Host {
	choice, err := rdmalink.ParseChoice(settings.RDMA)
	if err == nil && (len(settings.Links) == 0 || slices.Contains(settings.Links, "rdma")) {
		if survey := rdmalink.Installed.Survey(choice); len(survey.Ports) > 0 {
			h.RDMA = &survey
		}
	}
	return h
}

func (r *Report) checkRDMA() {
	const enoughLocked = 1 << 30
	var problems []string
	warn := func(where, prefix, message string) {
		r.addError(false, where, fmt.Errorf("%s: %w", prefix, cure.Decode(message)))
	}
	for _, h := range r.Hosts {
		switch {
		case h.RDMA == nil:
		case h.RDMA.Problem != "":
			problems = append(problems, h.RDMA.Problem)
			warn(h.Name, "cannot use RDMA", h.RDMA.Problem)
		case h.RDMA.MaxLockedBytes > 0 && h.RDMA.MaxLockedBytes < enoughLocked:
			r.add(false, h.Name, fmt.Sprintf("may lock only %d KiB of memory, so RDMA has smaller buffers, and copies long messages and windows", h.RDMA.MaxLockedBytes>>10),
				rdmalink.MemlockCure)
		}
	}
	for _, p := range r.Pairs {
		if told := slices.ContainsFunc(problems, func(problem string) bool { return strings.HasSuffix(p.Fallback, problem) }); p.Fallback != "" && !told {
			warn(p.From+" to "+p.To, "uses "+p.Link+", not rdma", p.Fallback)
		}
	}
}

func (r *Report) printRDMA(w io.Writer) {
	heading := "\nHOST\tRDMA PORT\tKIND\tSTATE\tRATE\tGID\n"
	for _, h := range r.Hosts {
		for _, p := range cmp.Or(h.RDMA, new(rdmalink.Survey)).Ports {
			gid := "-"
			if p.GID != "" {
				gid = fmt.Sprintf("%d (%s)", p.GIDIndex, p.GID)
			}
			fmt.Fprintf(w, "%s%s\t%s\t%s\t%s\t%g Gb/s\t%s\n", heading, h.Name, p.Name, p.Kind, p.State, p.Gigabits, gid)
			heading = ""
		}
	}
}
