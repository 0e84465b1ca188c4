package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/ranks"
)

// A Placement says which rank holds what part of a model.
type Placement struct {
	// Split is "tensor", "pipeline" or "expert", or "pipeline and" one of the
	// others where several ranks split each stage. It is "copy" where each
	// rank holds the whole of a model that embeds or reranks.
	Split  string
	Shares []Share
	// Context is the most tokens in one sequence, and CacheTokens in all of them.
	Context, CacheTokens int
	// DecodeTPS and PromptTPS are the expected tokens a second under the Workload, of all its
	// clients together. They are 0 unless speeds were measured.
	DecodeTPS, PromptTPS float64
	// DownloadBytes is, on rank 0, what Plan has found that Load would download.
	DownloadBytes int64
	// Notes say, on rank 0, what a user might not expect.
	Notes []string

	_ [0]func()
}

// A Share is one rank's part of a model. The rank is idle if it has no layers.
type Share struct {
	Member             ranks.Member
	Link               string // from the rank that asks
	GPU                string // the name of the one that it computes on, or "" for the CPU
	FirstLayer, Layers int
	Heads, Experts     int // in each of them

	WeightBytes int64 // in memory
	DiskBytes   int64 // of experts that do not fit there, and are read when routed to
	CacheBytes  int64 // for a sequence that fills the context
	FreeBytes   int64 // before loading

	_ [0]func()
}

// Plan returns the placement that Load would choose, with the speed to expect,
// but loads no weights, and of a hub's model downloads only the headers. Every rank of c calls it.
func Plan(ctx context.Context, c *ranks.Comm, name string, opts *Options) (Placement, error) {
	outline := new(hub.Outline)
	defer outline.Close()
	m, err := prepare(hub.WithOutline(ctx, outline), c, name, opts)
	if err != nil {
		return Placement{}, err
	}
	s, err := m.held.Decide(ctx, true)
	if err != nil {
		_ = m.held.Group().Free(ctx, err) // it can only repeat the cause
		return Placement{}, err
	}
	p := m.describe(s)
	if m.seer != nil {
		p.Notes = append(p.Notes, fmt.Sprintf("for the first image, the vision tower takes %d MiB more on rank 0", mebibytes(m.seer.bytes())))
	}
	p.DownloadBytes = outline.Missing()
	if p.DownloadBytes > 0 {
		note := fmt.Sprintf("planned from the headers; the model is a download of %d MiB", mebibytes(p.DownloadBytes))
		if err := outline.CheckRoom(); err != nil {
			note += ", but " + err.Error()
		}
		p.Notes = append(p.Notes, note)
	}
	return p, m.held.Group().Free(ctx, nil)
}

func mebibytes(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

// Placement returns how the model is shared out now.
func (m *Model) Placement() Placement { return m.describe(m.held.Status()) }

func (m *Model) describe(status *group.Status) Placement {
	p := status.Plan
	d := Placement{Split: p.Split(), Context: p.Context, CacheTokens: p.CacheTokens, DecodeTPS: p.Decode, PromptTPS: p.Prompt}
	var idle []ranks.Member
	var notes []string
	for _, member := range status.Members {
		s := plan.Share{FreeBytes: member.Free}
		if member.Share >= 0 {
			s = p.Shares[member.Share]
		}
		share := Share{
			Member: member.Member, Link: member.Link, GPU: member.Accelerator, FirstLayer: s.Layers.Lo, Layers: s.Layers.Len(),
			WeightBytes: int64(s.WeightBytes), DiskBytes: int64(s.DiskBytes),
			CacheBytes: int64(s.Unit.Of(p.State.Peak(p.Context))), FreeBytes: int64(s.FreeBytes),
		}
		for _, portion := range s.Portions {
			if portion.InHead {
				continue
			}
			share.Experts = max(share.Experts, portion.Held.Len())
			if portion.Kind == nn.AttentionHeads {
				share.Heads = max(share.Heads, portion.Units.Len())
			}
		}
		d.Shares = append(d.Shares, share)
		if member.Why != "" && member.Why != group.NoFaster {
			notes = append(notes, fmt.Sprintf("%s is left idle, since %s", member.Member, member.Why))
		} else if share.Layers == 0 {
			idle = append(idle, member.Member)
		}
	}
	if m.scheduler == nil {
		return d
	}
	d.Notes = notes
	if len(idle) > 0 && p.Hurried {
		d.Notes = append(d.Notes, fmt.Sprintf("left idle, since sending the weights would take longer than they save in so short a run: %s; name a split to use every rank", group.ListRanks(idle)))
	} else if len(idle) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("left idle, since the model would run no faster: %s; name a split to use every rank", group.ListRanks(idle)))
	}
	if wishes := &m.held.Wishes; wishes.Reproducible && wishes.Split == plan.Expert && len(p.Ranks()) > 1 {
		d.Notes = append(d.Notes, "each rank has a slice of every expert, since a reproducible plan deals out no whole ones")
	} else if !wishes.Reproducible && slicesUnevenly(p) {
		d.Notes = append(d.Notes, "the experts are too narrow to slice evenly among these ranks; the split expert deals out whole ones")
	}
	if p.Paging.OnDisk > 0 {
		d.Notes = append(d.Notes, describePaging(p))
	}
	if wanted := m.held.WantedContext(); p.Context < wanted {
		d.Notes = append(d.Notes, fmt.Sprintf("the context is %d tokens of the model's %d, since no more fit in memory", p.Context, wanted))
	}
	return d
}

func describePaging(p *plan.Plan) string {
	paging, text, basis := p.Paging, p.Paging.String(), "assumed"
	if p.Decode == 0 {
		return text + "; goclust plan gives the speed to expect"
	}
	if paging.Measured {
		basis = "measured"
	}
	return text + fmt.Sprintf("; at the %s %.2g GB/s, expect %.1f tokens/s, or more if some experts are favoured", basis, paging.Rate/1e9, p.Decode)
}

// slicesUnevenly reports whether equal ranks of one stage have far from equal slices of the experts.
func slicesUnevenly(p *plan.Plan) bool {
	if len(p.Stages) != 1 || p.ByExperts || slices.Min(p.Weights) != slices.Max(p.Weights) {
		return false
	}
	return slices.ContainsFunc(p.Shares, func(s plan.Share) bool {
		return slices.ContainsFunc(s.Portions, func(own nn.Portion) bool {
			return own.Experts > 0 && float64(own.Units.Len()*len(p.Stages[0])) > 1.15*float64(own.Size)
		})
	})
}
