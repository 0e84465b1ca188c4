package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// A Model is the part of [engine.Model] that the server uses.
type Model interface {
	Generate(context.Context, engine.Request) iter.Seq2[engine.Token, error]
	Logprobs(ctx context.Context, tokens []int32, top int) ([][]engine.Logprob, error)
	dialect.Encoder
	Recommend(*engine.Request)
	Describe() engine.Description
	Info() engine.Info
	Placement() engine.Placement
	Stats(context.Context) engine.Stats
	Tokenizer() *engine.Tokenizer
	Close(context.Context) error
}

// A Source is a model that the server offers.
type Source struct {
	Names []string // of which clients are shown the first
	// Load gives makeRoom to engine.Options. With a nil template the model only completes text.
	Load func(ctx context.Context, makeRoom func() bool) (Model, *engine.Template, error)
	// Inspect is for a model that is not loaded.
	Inspect func(context.Context) (dialect.Facts, error)
}

// A catalog loads models as they are asked for, and unloads them to make room.
type catalog struct {
	log     *log.Logger
	since   time.Time
	entries []*entry
	turn    chan struct{} // held by the one load under way
	loads   sync.WaitGroup

	inspecting sync.Mutex

	mu      sync.Mutex
	life    context.Context // of the loads, which outlast the clients that ask for them
	retired []*instance     // to be closed by the next load
}

type entry struct {
	Source
	// The catalog's mutex guards these.
	current *instance // nil unless it is loaded or loading
	facts   dialect.Facts
	longest int // context that it has had, or 0 before its first load

	lack  error     // of room or of its files, if that is why its last load failed
	tried time.Time // when that load began
}

// An instance is a model from one load to its unloading.
type instance struct {
	entry *entry
	ready chan struct{} // closed once these three are set
	Model
	template *engine.Template
	err      error

	unloaded atomic.Bool

	window       atomic.Pointer[window]
	sampledSteps int64 // for the sampler alone

	// The catalog's mutex guards these.
	users    int // with those that wait for the load
	lastUsed time.Time
	idle     chan struct{} // once it is retired, closed when it has no users
}

// isLoaded needs the catalog's mutex.
func (m *instance) isLoaded() bool { return m != nil && m.Model != nil }

// Stats keeps a model that is unloaded while it is asked from seeming to have failed.
func (m *instance) Stats(ctx context.Context) engine.Stats {
	stats := m.Model.Stats(ctx)
	if m.unloaded.Load() {
		return engine.Stats{}
	}
	return stats
}

func newCatalog(sources []Source, log *log.Logger) *catalog {
	c := &catalog{log: log, since: time.Now(), turn: make(chan struct{}, 1)}
	for _, source := range sources {
		c.entries = append(c.entries, &entry{Source: source})
	}
	return c
}

func (c *catalog) several() bool { return len(c.entries) > 1 }

// FoldName returns what is the same for two names of one model. Ollama's clients add its default tag.
func FoldName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ":latest") }

func (c *catalog) named(name string) (*entry, error) {
	if name == "" || !c.several() {
		return c.entries[0], nil
	}
	var names []string
	folded := FoldName(name)
	for _, e := range c.entries {
		if slices.ContainsFunc(e.Names, func(own string) bool { return FoldName(own) == folded }) {
			return e, nil
		}
		names = append(names, e.Names[0])
	}
	refusal := dialect.Refusal(http.StatusNotFound, "model_not_found", "the model %.80q is not found; use one of %s", name, strings.Join(names, ", "))
	refusal.Param = "model"
	return nil, refusal
}

var errStillLoading = dialect.Unavailable("model_loading", "the model is still loading; try again shortly")

var errNoFiles = dialect.Unavailable("model_failed", "no host that is up has the model's files; the server's log says which it waits for")

// checkReady fails until a server's only model is loaded. Several load on first use.
func (c *catalog) checkReady() error {
	if c.several() || len(c.loaded()) > 0 {
		return nil
	}
	return cmp.Or[error](c.lackOf(c.entries[0], time.Time{}), errStillLoading)
}

// lackOf returns the failure of a model's last load, if that began after a time and lacked what a host may bring.
func (c *catalog) lackOf(e *entry, after time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.current != nil || e.tried.Before(after) {
		return nil
	}
	return e.lack
}

// use keeps a model from being unloaded until release. It may not be ready yet.
func (c *catalog) use(e *entry) *instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.current == nil {
		m := &instance{entry: e, ready: make(chan struct{})}
		e.current = m
		c.loads.Go(func() { c.load(c.life, m) })
	}
	e.current.users++
	e.current.lastUsed = time.Now()
	return e.current
}

func (c *catalog) release(m *instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m.users--
	m.lastUsed = time.Now()
	if m.users == 0 && m.idle != nil {
		close(m.idle)
	}
}

func (c *catalog) load(ctx context.Context, m *instance) {
	defer close(m.ready)
	c.turn <- struct{}{} // whoever has it ends with ctx too
	defer func() { <-c.turn }()
	var model Model
	var template *engine.Template
	var err error
	began := time.Now()
	for again := true; again; {
		c.unloadRetired(ctx)
		crowded := false
		model, template, err = m.entry.Load(ctx, func() bool {
			crowded = !c.unloadIdle(ctx)
			return !crowded
		})
		again = crowded && errors.Is(err, engine.ErrNoRoom) && c.retireAny()
	}
	var facts dialect.Facts
	if err == nil {
		facts = NewFacts(model.Describe(), model.Tokenizer(), template)
	} else if c.several() && ctx.Err() == nil {
		c.log.Printf("cannot load %s: %v", m.entry.Names[0], err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m.entry.lack, m.entry.tried = nil, began
	switch {
	case errors.Is(err, engine.ErrNoRoom):
		m.entry.lack = err
	case errors.Is(err, fs.ErrNotExist) && !c.several():
		m.entry.lack = errNoFiles
	}
	if err != nil {
		m.err, m.entry.current = err, nil // the next request tries again
		return
	}
	m.Model, m.template = model, template
	m.entry.facts, m.entry.longest = facts, max(m.entry.longest, model.Info().Context)
}

// failure is what a client is told of a load that failed. The cause may name our folders.
func (m *instance) failure() error {
	if m.err == nil || errors.Is(m.err, engine.ErrNoRoom) {
		return m.err
	}
	return dialect.Unavailable("model_failed", fmt.Sprintf("%s could not be loaded; the server's log says why", m.entry.Names[0]))
}

// loaded returns the models that are ready, the one that was used last first.
func (c *catalog) loaded() (models []*instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.current.isLoaded() {
			models = append(models, e.current)
		}
	}
	slices.SortStableFunc(models, func(a, b *instance) int { return b.lastUsed.Compare(a.lastUsed) })
	return models
}

// mostTaken allows images and any length to a model that has never been loaded, since a
// request that is refused for its size loads none.
func (c *catalog) mostTaken() (longest int, images bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		longest = max(longest, cmp.Or(e.longest, math.MaxInt32))
		images = images || e.facts.Sees || e.longest == 0
	}
	return longest, images
}
