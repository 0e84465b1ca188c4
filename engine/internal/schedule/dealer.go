package schedule

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/replica"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/schedule/deal"
)

// A dealer runs an encoder that is copied: it deals the texts of all calls out to the ranks,
// and computes rank 0's part of them.
type dealer struct {
	model *group.Model
	wake  chan struct{}

	mu      sync.Mutex // guards the following, and the calls
	queue   []task     // by their turns
	calls   []*call
	context int
	copies  []copyState // by rank in the plan
	steps   int64

	restUntil time.Time // for the group's goroutine
}

// A call is the texts that one caller waits for.
type call struct {
	texts   []nn.Passage
	vectors [][]float32 // nil where one is still to come
	left    int
	err     error
	ended   chan struct{} // after this nothing writes to the vectors
}

// A task is one text of a call. Its turn counts the tokens of its call before it, so that
// calls advance together, and a short one does not wait behind a long one.
type task struct {
	*call
	index, turn int
}

func (t task) text() nn.Passage { return t.texts[t.index] }

// A copyState is what rank 0 knows of one copy.
type copyState struct {
	speed    float64 // tokens a second, or 0 on a rank 0 that has no copy
	underWay []hand  // oldest first
	since    time.Time
	report   stage.Report
}

// A hand is a batch that a rank has been dealt.
type hand struct {
	tasks  []task
	tokens int
	reply  *replica.Reply // nil for rank 0's own
}

// encode fills in the vectors that are nil.
func (d *dealer) encode(ctx context.Context, texts []nn.Passage, vectors [][]float32) error {
	c := &call{texts: texts, vectors: vectors, ended: make(chan struct{})}
	d.mu.Lock()
	d.calls = append(d.calls, c)
	turn := 0
	if len(d.queue) > 0 {
		turn = d.queue[0].turn
	}
	for i, text := range texts {
		if vectors[i] == nil {
			d.queue = append(d.queue, task{c, i, turn})
			turn += len(text.Tokens)
			c.left++
		}
	}
	d.sortQueue()
	d.dropOutgrown(c)
	if c.left == 0 {
		d.end(c, nil)
	}
	d.mu.Unlock()
	d.model.Wake()
	select {
	case d.wake <- struct{}{}:
	default:
	}
	select {
	case <-c.ended:
	case <-ctx.Done():
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.end(c, context.Cause(ctx))
	return c.err
}

// The methods from here to Adopt need the mutex.

func (d *dealer) sortQueue() {
	slices.SortStableFunc(d.queue, func(a, b task) int { return cmp.Compare(a.turn, b.turn) })
}

func (c *call) hasEnded() bool { return stage.IsClosed(c.ended) }

// end does nothing to a call that has ended.
func (d *dealer) end(c *call, err error) {
	if c.hasEnded() {
		return
	}
	c.err = err
	close(c.ended)
	d.calls = slices.DeleteFunc(d.calls, func(other *call) bool { return other == c })
	if c.left > 0 {
		d.queue = slices.DeleteFunc(d.queue, func(t task) bool { return t.call == c })
	}
}

func (c *call) longest() (tokens int) {
	for i, text := range c.texts {
		if c.vectors[i] == nil {
			tokens = max(tokens, len(text.Tokens))
		}
	}
	return tokens
}

func (d *dealer) dropOutgrown(c *call) {
	if tokens := c.longest(); tokens > d.context {
		d.end(c, fmt.Errorf("%w: a text has %d tokens, and the ranks now have room for %d", plan.ErrNoRoom, tokens, d.context))
	}
}

// deal takes from the queue what each rank should be given now.
func (d *dealer) deal(hurried bool) []hand {
	lengths, ranks := make([]int, min(len(d.queue), deal.Lookahead)), make([]deal.Rank, len(d.copies))
	for i := range lengths {
		lengths[i] = len(d.queue[i].text().Tokens)
	}
	for rank, c := range d.copies {
		ranks[rank] = deal.Rank{Speed: c.speed, Backlog: c.backlog(), Batches: len(c.underWay)}
	}
	hands := make([]hand, len(ranks))
	for rank, dealt := range deal.Deal(lengths, ranks, hurried) {
		for _, i := range dealt {
			hands[rank].tasks = append(hands[rank].tasks, d.queue[i])
			hands[rank].tokens += lengths[i]
			d.queue[i].call = nil
		}
	}
	d.queue = slices.DeleteFunc(d.queue, func(t task) bool { return t.call == nil })
	return hands
}

// backlog expects a rank that is overdue to take as long again.
func (c *copyState) backlog() (seconds float64) {
	for i, h := range c.underWay {
		expected := float64(h.tokens) / c.speed
		if i == 0 {
			spent := time.Since(c.since).Seconds()
			expected = max(expected-spent, spent-expected)
		}
		seconds += expected
	}
	return seconds
}

func (c *copyState) give(h hand) {
	if len(c.underWay) == 0 {
		c.since = time.Now()
	}
	c.underWay = append(c.underWay, h)
}

// land hands out the vectors of a rank's oldest batch, and learns from its time.
func (d *dealer) land(rank int, reply *replica.Reply) {
	const settlingTokens = 1024 // a few short texts say little of a rank's speed
	c := &d.copies[rank]
	h, vectors := c.underWay[0], reply.Vectors()
	// The next one began when this one ended, which may have been a while ago.
	c.underWay, c.since = c.underWay[1:], minTime(time.Now(), c.since.Add(reply.Took()))
	weight := float64(h.tokens) / float64(h.tokens+settlingTokens)
	c.speed = 1 / ((1-weight)/c.speed + weight*max(reply.Took(), time.Microsecond).Seconds()/float64(h.tokens))
	c.report.Compute += reply.Took()
	c.report.Resident = reply.Resident()
	d.steps++
	size := len(vectors) / len(h.tasks)
	for i, t := range h.tasks {
		if t.hasEnded() {
			continue
		}
		t.vectors[t.index] = vectors[i*size:][:size:size]
		t.left--
		if t.left == 0 {
			d.end(t.call, nil)
		}
	}
}

func minTime(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// Adopt starts on a plan of copies.
func (d *dealer) Adopt(p *plan.Plan) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.context, d.copies = p.Context, make([]copyState, len(p.Shares))
	for rank, share := range p.Shares {
		d.copies[rank].report.Member = d.model.Replica().Member(rank)
		if share.Copy {
			d.copies[rank].speed = p.Weights[rank]
		}
	}
	for _, c := range slices.Clone(d.calls) {
		d.dropOutgrown(c)
	}
}

// Pause takes back the texts that are under way, for the next plan.
func (d *dealer) Pause() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for rank := range d.copies {
		for _, h := range d.copies[rank].underWay {
			d.queue = append(d.queue, slices.DeleteFunc(h.tasks, task.hasEnded)...)
		}
		d.copies[rank].underWay = nil
	}
	d.sortQueue()
}

// Run goes on until no text is left, or the model must make way. No batch outlasts it.
func (d *dealer) Run(ctx context.Context) error {
	unopposed := time.Now() // the last moment at which no other model waited
	if unopposed.Before(d.restUntil) && d.model.OthersWait() {
		d.model.WakeAfter(group.TimeSlice)
		return nil
	}
	for begun := false; ; begun = true {
		if err := d.collect(ctx); err != nil {
			return err
		}
		if !d.model.OthersWait() {
			unopposed = time.Now()
		}
		yields := begun && d.model.MustMakeWay()
		if !yields {
			computed, err := d.step(ctx)
			if err != nil {
				return err
			} else if computed {
				continue
			}
		}
		if d.await(ctx, !yields) {
			continue
		}
		if yields {
			// A long text cannot be cut short, so the others are given as long as they have waited.
			d.restUntil = time.Now().Add(time.Since(unopposed) - group.TimeSlice)
			d.model.Wake()
		}
		return context.Cause(ctx)
	}
}

// collect lands the replies that have come.
func (d *dealer) collect(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for rank := 1; rank < len(d.copies); rank++ {
		for c := &d.copies[rank]; len(c.underWay) > 0 && stage.IsClosed(c.underWay[0].reply.Done()); {
			reply := c.underWay[0].reply
			if err := reply.Wait(ctx); err != nil {
				return err
			}
			d.land(rank, reply)
		}
	}
	return nil
}

// step deals, and reports whether rank 0 had texts of its own to compute.
func (d *dealer) step(ctx context.Context) (computed bool, _ error) {
	d.mu.Lock()
	empty := len(d.queue) == 0
	d.mu.Unlock()
	if empty {
		return false, nil
	}
	if err := d.model.TakeRanks(ctx); err != nil {
		return false, err
	}
	worker := d.model.Replica()
	d.mu.Lock()
	hands := d.deal(d.model.OthersWait())
	for rank, h := range hands {
		if h.tasks == nil {
			continue
		}
		if rank > 0 {
			h.reply = worker.Issue(rank, h.texts())
		}
		d.copies[rank].give(h)
	}
	d.mu.Unlock()
	if hands[0].tasks == nil {
		return false, nil
	}
	reply, err := worker.Compute(ctx, hands[0].texts())
	if err != nil {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.land(0, reply)
	return true, nil
}

func (h hand) texts() []nn.Passage {
	texts := make([]nn.Passage, len(h.tasks))
	for i, t := range h.tasks {
		texts[i] = t.text()
	}
	return texts
}

// await returns false if no batch is under way, or ctx has ended. Otherwise it waits for one to
// land or, if eager, for more texts.
func (d *dealer) await(ctx context.Context, eager bool) bool {
	receive := func(c <-chan struct{}) reflect.SelectCase {
		return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c)}
	}
	cases := []reflect.SelectCase{receive(ctx.Done())}
	d.mu.Lock()
	for _, c := range d.copies {
		if len(c.underWay) > 0 {
			cases = append(cases, receive(c.underWay[0].reply.Done()))
		}
	}
	d.mu.Unlock()
	if len(cases) == 1 {
		return false
	}
	if eager {
		cases = append(cases, receive(d.wake))
	}
	chosen, _, _ := reflect.Select(cases)
	return chosen > 0
}
