package launch

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/supervisor"
)

// hold is a change in the number of ranks that hold off the end of a failed job,
// and the ranks that they have agreed to go on without.
type hold struct {
	change int
	lost   []int
}

// answer serves a request of a rank.
func (r *run) answer(ctx context.Context, stream protocol.Stream) {
	var request launchrpc.Request
	switch {
	case launchrpc.Read(stream, &request) != nil:
	case request.Keys:
		r.stdio.passKeys(stream)
	case request.Linger:
		r.linger(stream)
	case request.Trace:
		collectTrace(ctx, stream)
	case request.Hold:
		r.holdFor(ctx, stream)
	case request.Watch:
		r.heartbeats.Store(true)
		r.firstEnd.tell(stream)
	case request.Ready != nil:
		r.announced.Store(true)
		supervisor.Notify("READY=1\n" + statusLine(*request.Ready))
		_ = launchrpc.Write(stream, launchrpc.Reply{})
	case request.Seat != nil, request.Hosts, request.Pulse:
		_ = launchrpc.Write(stream, launchrpc.Reply{Failure: "the job does not heal"})
	case request.Suspect != nil:
		select {
		case r.suspects <- *request.Suspect:
			_ = launchrpc.Write(stream, launchrpc.Reply{})
		case <-ctx.Done():
		}
	default:
		r.relay(stream, request, r.hostOf(request.Peer))
	}
}

// statusLine is what a service manager shows. A line break would start another assignment.
func statusLine(text string) string { return "STATUS=" + strings.ReplaceAll(text, "\n", "; ") }

// firstEnd is the first rank of a job to end, of which those that wait in Join must hear.
type firstEnd struct {
	whole   context.Context // ends once end is set
	breakUp func()
	end     launchrpc.End
}

func newFirstEnd() *firstEnd {
	f := new(firstEnd)
	f.whole, f.breakUp = context.WithCancel(context.Background())
	return f
}

// note reports whether the rank was the first. Only one goroutine may call it.
func (f *firstEnd) note(rank int, text string) bool {
	if f.whole.Err() != nil {
		return false
	}
	f.end = launchrpc.End{Rank: rank, Text: text}
	f.breakUp()
	return true
}

// tell answers a rank, and returns when it hangs up.
func (f *firstEnd) tell(stream protocol.Stream) {
	_ = launchrpc.Write(stream, launchrpc.Reply{})
	defer context.AfterFunc(f.whole, func() { _ = launchrpc.Write(stream, f.end) })()
	_, _ = io.Copy(io.Discard, stream)
}

// hostOf returns nil if there is no such rank.
func (r *run) hostOf(rank int) *host {
	i := slices.IndexFunc(r.hosts, func(h *host) bool { return h.share.First <= rank && rank < h.share.First+h.share.Count })
	if i < 0 {
		return nil
	}
	return r.hosts[i]
}

// relay joins a rank to the agent of the host that it cannot reach.
func (l *launcher) relay(caller protocol.Stream, request launchrpc.Request, target *host) {
	if target == nil {
		_ = launchrpc.Write(caller, launchrpc.Reply{Failure: fmt.Sprintf("the job has no rank %d", request.Peer)})
		return
	}
	var reply launchrpc.Reply
	callee, err := target.session.Open()
	if err == nil {
		defer callee.Close()
		if err = launchrpc.Write(callee, request); err == nil {
			err = launchrpc.Read(callee, &reply)
		}
	}
	if err != nil {
		reply.Failure = "the connection to its host has ended"
	}
	if launchrpc.Write(caller, reply) != nil || reply.Failure != "" {
		return
	}
	// A frozen rank is dialled here too. Only an answer shows that the network was at fault.
	protocol.Splice(caller, answering{callee, func() {
		l.relayNotice.Do(func() {
			l.stdio.notice("%s cannot be reached directly, so traffic is relayed over ssh, which is slower; "+
				"to avoid that, open a range of ports between the hosts and name it with --ports", target.share.Host.Name)
		})
	}})
}

// answering tells when bytes come from a stream.
type answering struct {
	protocol.Stream
	heard func()
}

func (a answering) Read(p []byte) (int, error) {
	n, err := a.Stream.Read(p)
	if n > 0 {
		a.heard()
	}
	return n, err
}

// holdFor keeps the job alive for as long as a rank renews its hold.
func (r *run) holdFor(ctx context.Context, stream protocol.Stream) {
	tell := func(h hold) {
		select {
		case r.holds <- h:
			_ = launchrpc.Write(stream, launchrpc.Reply{})
		case <-ctx.Done():
		}
	}
	tell(hold{change: +1})
	tell(hold{-1, awaitRelease(stream)})
}

// awaitRelease returns once a hold is over, with the ranks that the others go on without.
func awaitRelease(stream protocol.Stream) (lost []int) {
	for {
		var request launchrpc.Request
		if launchrpc.Read(stream.Within(launchrpc.Lease), &request) != nil || !request.Hold {
			return request.Lost
		}
	}
}

// dismiss lets the job go on without ranks, and has their agents end them.
func (r *run) dismiss(lost []int) {
	lost = r.verdict.forgive(slices.DeleteFunc(lost, func(rank int) bool { return r.hostOf(rank) == nil }))
	if len(lost) == 0 {
		return
	}
	var names []string
	for _, rank := range lost {
		r.markLostByRanks(rank)
		names = append(names, stall.Name(rank, r.hostOf(rank).share.Host.Name))
	}
	r.tasks.Go(func() { r.stdio.notice("the job goes on without %s", stall.List(names)) })
	r.broadcast(protocol.Order{Dismiss: &protocol.Dismissal{Ranks: lost}})
}
