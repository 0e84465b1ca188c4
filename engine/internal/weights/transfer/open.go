package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/engine/internal/weights/ollama"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// A finding is what a rank found under the model's name.
type finding struct {
	ID      string // empty if it could not open it
	Stamp   uint64
	Failure string
	Absent  bool // there is nothing of that name
}

// Open is a collective that finds a model on any rank's host, and reads its
// headers. Only rank 0 downloads an hf: name. If one rank fails, all do.
func Open(ctx context.Context, c *ranks.Comm, name string, opts Options) (*Model, error) {
	m := &Model{opts: opts, entries: map[store.Entry]bool{}, vouched: map[store.Entry]bool{}}
	if err := m.open(ctx, c, name); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Model) open(ctx context.Context, c *ranks.Comm, name string) error {
	var mine finding
	var failure error
	// The others look for a download once rank 0 has it, since they may share its disk.
	waits := c.Rank() != 0 && hub.IsName(name)
	if !waits {
		mine, failure = m.find(ctx, name, true)
	}
	if c.Rank() == 0 {
		m.outlined = hub.OutlineOf(ctx).Missing() > 0
		m.findTower(ctx, name)
	}
	if err := collectives.Barrier(ranks.Idle(ctx), c); err != nil {
		return err
	}
	if waits {
		mine, failure = m.find(ctx, name, false)
	}
	found, err := exchange.AllGather(ctx, c, mine)
	if err != nil {
		return err
	}
	source := slices.IndexFunc(found, func(f finding) bool { return f.ID != "" })
	if source < 0 {
		return nowhere(ctx, c, found, failure)
	}
	if c.Rank() == 0 && !m.outlined { // every real copy differs from an outline
		m.tellOfOthers(c, name, found, source)
	}
	m.ID, m.source, m.sourceRank = found[source].ID, c.Member(source), source
	if m.local != nil && mine.ID != m.ID {
		m.local.close()
		m.local = nil
	}
	m.whole = m.local != nil && mine.Stamp == found[source].Stamp && c.Member(c.Rank()).Host == m.source.Host
	if m.whole {
		m.local.used.Store(true)
	}
	return m.shareHeaders(ctx, c, source)
}

// find opens the files that this host has under a name.
func (m *Model) find(ctx context.Context, name string, download bool) (f finding, err error) {
	var place Place
	if download {
		place, err = fetchPlace(ctx, name, m.opts.Download)
		if err == nil {
			m.fetchHead(ctx, name, place.Path)
		}
	} else {
		place, err = Locate(name)
	}
	f.Absent = place.Absent
	if err == nil {
		m.local, err = openCopy(ctx, place, m.opts)
	}
	if err == nil {
		f.Stamp = m.local.stamp()
		f.ID, err = m.local.identify()
	}
	if err != nil {
		f.Failure = err.Error()
	}
	return f, err
}

// nowhere explains why no rank could open the model. What is wrong with a file
// says more than that other hosts have none.
func nowhere(ctx context.Context, c *ranks.Comm, found []finding, mine error) error {
	anyPresent := slices.ContainsFunc(found, func(f finding) bool { return !f.Absent })
	if anyPresent && found[c.Rank()].Absent {
		mine = nil
	}
	err := exchange.Error(ctx, c, mine)
	if hosts := hostsOf(c, func(int) bool { return true }); !anyPresent && len(hosts) > 1 {
		const cure = "put the model on one of these hosts, or list the host that has it, as localhost if it is this machine"
		if missing, ok := errors.AsType[*ollama.NotFoundError](mine); ok && err.Error() == mine.Error() {
			return &ollama.NotFoundError{Problem: missing.Problem + " on " + listed(hosts), Cure: cure}
		}
		return fmt.Errorf("%w on %s; %s", err, listed(hosts), cure)
	}
	return err
}

func (m *Model) tellOfOthers(c *ranks.Comm, name string, found []finding, source int) {
	from := c.Member(source).Host
	if hosts := hostsOf(c, func(r int) bool { return found[r].ID != "" && found[r].ID != found[source].ID }); hosts != nil {
		m.notice(fmt.Sprintf("%s on %s differs from the model on %s, which is used instead", name, listed(hosts), from))
	}
	broken := func(f finding) bool { return f.ID == "" && !f.Absent }
	if first := slices.IndexFunc(found, broken); first >= 0 {
		hosts := hostsOf(c, func(r int) bool { return broken(found[r]) })
		m.notice(fmt.Sprintf("using the model on %s, since it does not open on %s: %s", from, listed(hosts), found[first].Failure))
	}
}

// hostsOf names the hosts of some ranks, each once.
func hostsOf(c *ranks.Comm, include func(rank int) bool) (hosts []string) {
	for r := range c.Size() {
		if host := c.Member(r).Host; include(r) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func listed(hosts []string) string {
	const most = 4
	if len(hosts) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:most], ", "), len(hosts)-most)
	}
	return strings.Join(hosts, ", ")
}

// shareHeaders gives every rank its Checkpoint.
func (m *Model) shareHeaders(ctx context.Context, c *ranks.Comm, source int) (err error) {
	var h header
	if c.Rank() == source {
		h = m.local.header()
	}
	if h, err = exchange.Broadcast(ctx, c, h, source); err != nil {
		return err
	}
	m.adopt(h)
	if err := m.adoptTable(c); err != nil {
		return err
	}
	if c.Rank() == source {
		m.Checkpoint = m.local.file.WithTensors(m.tensors)
	} else if m.Checkpoint, err = checkpoint.Assemble(h.Name, m.tensors, ""); err != nil {
		return err
	}
	if source == 0 {
		return nil
	}
	return exchange.Apart(ctx, c, func(c *ranks.Comm) error {
		switch c.Rank() {
		case source:
			return m.sendText(ctx, c)
		case 0:
			return m.receiveText(ctx, c, source)
		}
		return nil
	})
}
