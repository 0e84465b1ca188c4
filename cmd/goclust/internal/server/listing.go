package server

import (
	"context"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// NewFacts takes a nil template for a model that cannot chat.
func NewFacts(d engine.Description, vocab *engine.Tokenizer, template *engine.Template) dialect.Facts {
	if d.Kind != engine.Generation {
		return dialect.Facts{Description: d, Known: true}
	}
	facts := dialect.Facts{Description: d, Known: true, Infills: vocab.FillsGaps()}
	if template != nil {
		facts.Template, facts.Reasons = template.Source(), template.Reasons()
	}
	return facts
}

func (c *catalog) List(ctx context.Context) (list []dialect.Listing) {
	for _, e := range c.entries {
		list = append(list, c.listing(ctx, e))
	}
	return list
}

func (c *catalog) Find(ctx context.Context, name string) (dialect.Listing, error) {
	e, err := c.named(name)
	if err != nil {
		return dialect.Listing{}, err
	}
	return c.listing(ctx, e), nil
}

func (c *catalog) listing(ctx context.Context, e *entry) dialect.Listing {
	l := dialect.Listing{Name: e.Names[0], Aliases: e.Names[1:], Since: c.since, Facts: c.facts(ctx, e)}
	for _, m := range c.loaded() {
		if m.entry != e {
			continue
		}
		l.Context = m.Info().Context
		for _, share := range m.Placement().Shares {
			if share.GPU != "" {
				l.GPUBytes += share.WeightBytes
			}
		}
	}
	return l
}

// facts reads a model's files once. Those on another host, or not yet downloaded,
// stay unknown until it is loaded.
func (c *catalog) facts(ctx context.Context, e *entry) dialect.Facts {
	// A vocabulary takes tens of megabytes, so one is read at a time.
	c.inspecting.Lock()
	defer c.inspecting.Unlock()
	c.mu.Lock()
	facts := e.facts
	c.mu.Unlock()
	if facts.Known || !c.several() {
		return facts
	}
	facts, err := e.Inspect(ctx)
	if err != nil {
		return dialect.Facts{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e.facts = facts
	return facts
}
