package launch

import (
	"context"
	"fmt"
	"io"
	"slices"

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
	case request.Hold:
		r.holdFor(ctx, stream)
	case request.Watch:
		r.tellOfEnd(stream)
	case request.Ready != nil:
		supervisor.Notify("READY=1\nSTATUS=" + *request.Ready)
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
		r.relay(stream, request)
	}
}

// tellOfEnd tells a rank that waits in Join of the first to end, unless it hangs up sooner.
func (r *run) tellOfEnd(stream protocol.Stream) {
	r.heartbeats.Store(true)
	_ = launchrpc.Write(stream, launchrpc.Reply{})
	defer context.AfterFunc(r.whole, func() { _ = launchrpc.Write(stream, r.firstEnd) })()
	_, _ = io.Copy(io.Discard, stream)
}

// noteEnd keeps the first rank to end, for tellOfEnd.
func (r *run) noteEnd(rank int, text string) {
	if r.whole.Err() == nil {
		r.firstEnd = launchrpc.End{Rank: rank, Text: text}
		r.breakUp()
	}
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
func (r *run) relay(caller protocol.Stream, request launchrpc.Request) {
	target := r.hostOf(request.Peer)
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
		r.relayNotice.Do(func() {
			r.stdio.notice("%s cannot be reached directly, so traffic is relayed over ssh, which is slower; "+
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
	for {
		var request launchrpc.Request
		if launchrpc.Read(stream.Within(launchrpc.Lease), &request) != nil || !request.Hold {
			tell(hold{-1, request.Lost})
			return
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
