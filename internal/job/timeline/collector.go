// Package timeline collects the reports of a traced job's ranks, puts them on one clock,
// finds who waited for whom, and writes a file for Perfetto and a summary for people.
//
// It runs in the launcher, or without one in rank 0.
package timeline

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// Collector makes one trace. It may outlast several starts of a job.
type Collector struct {
	file    *file
	stop    chan struct{}
	hurry   chan chan struct{} // asks for a draft now, and is closed after it
	keeping sync.WaitGroup

	mu      sync.Mutex
	state   *state
	streams int           // that are open
	parted  chan struct{} // closed and replaced when one ends
	closed  bool
}

// Open fails unless it can write a trace to path, and leaves an empty one there.
func Open(path string) (*Collector, error) {
	c := &Collector{state: newState(trace.OwnClock()), stop: make(chan struct{}), hurry: make(chan chan struct{}), parted: make(chan struct{})}
	var err error
	if c.file, err = createFile(path); err != nil {
		return nil, err
	}
	if err := c.file.draft(c.state.picture(false).writeJSON); err != nil {
		c.file.close()
		return nil, err
	}
	c.keeping.Go(c.keepUp)
	return c, nil
}

// Serve reads one rank's reports until it has sent its last, or conn fails.
func (c *Collector) Serve(conn io.ReadWriter) {
	c.mu.Lock()
	c.streams++
	c.mu.Unlock()
	var p *process
	defer func() { c.part(p) }()
	decoder, encoder := gob.NewDecoder(conn), gob.NewEncoder(conn)
	var hello trace.Hello
	if decoder.Decode(&hello) != nil || hello.Size < 1 || hello.Founders > hostfile.MaxRanks || hello.Rank < 0 {
		return
	}
	c.mu.Lock()
	p = c.state.admit(hello)
	c.mu.Unlock()
	var events trace.Packed
	for {
		report := trace.Report{Events: events[:0]}
		if decoder.Decode(&report) != nil {
			return
		}
		events = report.Events
		receipt := trace.Receipt{Arrived: trace.Now()}
		c.mu.Lock()
		ok := !c.closed && c.state.take(p, &report)
		receipt.Offset = p.common(report.Sent) - report.Sent
		receipt.Exact = p.synced && p.clock.exact
		c.mu.Unlock()
		receipt.Answered = trace.Now()
		if !ok || encoder.Encode(receipt) != nil || report.Last {
			return
		}
	}
}

func (c *Collector) part(p *process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p != nil {
		c.state.part(p)
	}
	c.streams--
	close(c.parted)
	c.parted = make(chan struct{})
}

// AwaitRanks waits until no rank is reporting, or ctx ends.
func (c *Collector) AwaitRanks(ctx context.Context) {
	for {
		c.mu.Lock()
		parted, done := c.parted, c.streams == 0
		c.mu.Unlock()
		if done {
			return
		}
		select {
		case <-parted:
		case <-ctx.Done():
			return
		}
	}
}

const (
	// lookEvery is how often the waits are worked out.
	lookEvery = 500 * time.Millisecond
	// These times between drafts are some hundreds of times what a file and an event take to write.
	minDraftAge   = time.Second
	draftAgeEvent = 80 * time.Microsecond
	// maxDraftAge is the most that a trace lacks if this process is killed.
	maxDraftAge = time.Minute
)

// keepUp also writes the file now and then, for a job that runs for days or is killed.
func (c *Collector) keepUp() {
	began := time.Now()
	for drafted := began; ; {
		select {
		case <-time.After(lookEvery):
		case done := <-c.hurry:
			c.draft()
			close(done)
		case <-c.stop:
			return
		}
		c.mu.Lock()
		c.state.settle(trace.Now())
		due := max(minDraftAge+time.Duration(c.state.events())*draftAgeEvent, min(time.Since(began)/8, maxDraftAge))
		c.mu.Unlock()
		if time.Since(drafted) >= due {
			c.draft()
			drafted = time.Now()
		}
	}
}

// Flush returns once the file has the trace so far, or after patience.
func (c *Collector) Flush(patience time.Duration) {
	done, late := make(chan struct{}), time.After(patience)
	select {
	case c.hurry <- done:
	case <-c.stop:
		return
	case <-late:
		return
	}
	select {
	case <-done:
	case <-late:
	}
}

// draft writes the trace so far, if anything has happened since it last did.
func (c *Collector) draft() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state.changed && !c.closed {
		c.state.changed = false
		_ = c.file.draft(c.state.picture(false).writeJSON) // Close tells of a failure that lasts
	}
}

// Close writes the trace, and returns its summary.
func (c *Collector) Close() (summary string, err error) {
	close(c.stop)
	c.keeping.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.state.finish()
	picture := c.state.picture(true)
	err = cmp.Or(c.file.write(picture.writeJSON), c.file.close())
	switch {
	case c.state.admitted == 0:
		return fmt.Sprintf("goclust: the trace in %s is empty, since no rank got through ranks.Join; "+
			"only programs that use goclust's library are traced\n", c.file.name), err
	case err != nil:
		return picture.summarize("was not written"), err
	}
	return picture.summarize("is in " + c.file.name), nil
}
