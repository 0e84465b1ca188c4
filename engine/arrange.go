package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/cluster/exchange"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/cluster/survey"
	"github.com/goclust/goclust/engine/internal/model"
)

// ErrNoRoom is wrapped by the error on rank 0 when the ranks, or those that are
// left, lack the memory for a model.
var ErrNoRoom = plan.ErrNoRoom

var errLoadingAgain = errors.New("the model is being loaded again")

// arrange shares the model out among the ranks that it has now.
func (m *Model) arrange(ctx context.Context) error {
	p, settings, err := m.decide(ctx, false)
	if err != nil {
		return err
	}
	return m.install(ctx, p, settings)
}

// install loads this rank's share of a plan.
func (m *Model) install(ctx context.Context, p *plan.Plan, settings stage.Settings) error {
	c := m.comm
	err := m.weights.Load(ctx, c, model.Parts(m.file, p.Shares[c.Rank()]), func() (err error) {
		m.dropWorker(ctx, errLoadingAgain)
		if m.worker, err = stage.Join(ctx, c, p); err != nil {
			return err
		}
		watched, stop := stage.Watch(ctx, c)
		defer stop()
		return m.worker.Load(watched, m.file, settings)
	})
	if err != nil {
		return err
	}
	params := m.file.Params
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mostCacheBytes = p.Shares[c.Rank()].TokenBytes * float64(p.CacheTokens)
	m.info = Info{Name: params.Name, Layers: params.Layers, Context: p.Context, WeightBytes: m.worker.WeightBytes(), Threads: settings.Threads}
	m.placement = m.describe(p)
	if m.leader != nil {
		m.leader.adopt(p)
		m.admission.setLimit(p.Answers)
	}
	return nil
}

// decide surveys the ranks and gives all of them rank 0's plan.
func (m *Model) decide(ctx context.Context, predict bool) (*plan.Plan, stage.Settings, error) {
	c, shape := m.comm, model.Shape(m.file, m.kvType)
	wish := struct {
		Split  string
		Tokens int
	}{Split: cmp.Or(strings.ToLower(m.opts.Split), plan.Auto)}
	if m.vocab != nil {
		wish.Tokens = m.vocab.Size()
	}
	wish, err := exchange.Broadcast(ctx, c, wish, 0)
	if err != nil {
		return nil, stage.Settings{}, err
	}
	surveyed, err := survey.Take(ctx, c, survey.Settings{
		Threads: m.opts.Threads, Memory: m.opts.Memory, Speeds: predict || wish.Split == plan.Auto && c.Size() > 1,
		Type: model.MainType(m.file), Bytes: shape.Bytes(), Vocab: shape.Vocab, GPU: m.gpu,
	})
	if err != nil {
		return nil, stage.Settings{}, err
	}
	m.gpus = surveyed.GPUs
	var p *plan.Plan
	if c.Rank() == 0 {
		if m.draft != nil {
			surveyed.Nodes[0].Reserve(m.draft.cacheLimit())
		}
		p, err = choose(m.weights.ID, plan.Request{
			Shape: shape, Nodes: surveyed.Nodes, Split: wish.Split,
			Context: m.wantedContext(), Exact: m.opts.Context > 0, Draft: m.opts.isDraft,
			Answers: m.opts.Parallel, ExtraRows: m.extraRows(),
		})
	}
	// On rank 0 the refusal needs no rank's name in front.
	refusal := err
	if err = exchange.Error(ctx, c, refusal); err != nil {
		return nil, stage.Settings{}, cmp.Or(refusal, err)
	}
	if p, err = exchange.Broadcast(ctx, c, p, 0); err != nil {
		return nil, stage.Settings{}, err
	}
	threads := 1
	if p.Shares[c.Rank()].Layers.Len() > 0 {
		threads = cmp.Or(m.opts.Threads, surveyed.Threads(c.Rank(), slices.Concat(p.Stages...)))
	}
	return p, stage.Settings{Tokens: wish.Tokens, Threads: threads, Cache: m.kvType, GPU: m.gpu}, nil
}

func (m *Model) wantedContext() int {
	// A LongRoPE model is at its best within the context that it first learnt.
	p := m.file.Params
	return cmp.Or(m.opts.Context, min(p.Context, cmp.Or(p.Rope.ShortContext, p.Context)))
}
