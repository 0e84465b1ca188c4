package launch

import (
	"context"
	"io"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/supervisor"
)

// answer serves a request of one of an agent's processes.
func (k *keeper) answer(ctx context.Context, a *agentRun, stream protocol.Stream) {
	var request launchrpc.Request
	if launchrpc.Read(stream, &request) != nil {
		return
	}
	// An agent that has been dropped speaks of ranks that are no longer the job's.
	do := func(f func()) {
		k.call(ctx, func() {
			if !a.dropped {
				f()
			}
		})
	}
	grant := func() { _ = launchrpc.Write(stream, launchrpc.Reply{}) }
	fromRankZero := a.leads && request.Slot == 0
	switch {
	case request.Keys:
		k.stdio.passKeys(stream)
	case request.Linger:
		k.linger(stream)
	case request.Trace:
		collectTrace(ctx, stream)
	case request.Hold: // no failure ends this job, so only the outcome matters
		grant()
		lost := awaitRelease(stream)
		do(func() { k.goOnWithout(lost) })
		grant()
	case request.Watch:
		k.tellOfEnd(a, stream, fromRankZero, do)
	case request.Suspect != nil:
		do(func() { k.suspect(*request.Suspect) })
		grant()
	case request.Seat != nil:
		do(func() { k.seatNewcomer(a, request.Slot, *request.Seat) })
		grant()
	case request.Ready != nil:
		if fromRankZero {
			do(func() { k.becomeReady(*request.Ready) })
		}
		grant()
	case request.Hosts:
		grant()
		k.sendPictures(ctx, stream)
	case request.Pulse:
		if fromRankZero {
			grant()
			k.feelPulse(ctx, stream, do)
		}
	default:
		var target *host
		do(func() {
			if p := k.epoch.seats[request.Peer]; p != nil {
				target = p.agent.host
			}
		})
		k.relay(stream, request, target)
	}
}

// tellOfEnd serves a process in Join. The end of a rank is nothing to a newcomer.
func (k *keeper) tellOfEnd(a *agentRun, stream protocol.Stream, fromRankZero bool, do func(func())) {
	end := newFirstEnd()
	do(func() {
		if !a.newcomers {
			end = a.epoch.firstEnd
		}
		if fromRankZero {
			a.epoch.meeting++
			k.noteBrokenMeeting()
		}
	})
	end.tell(stream)
	if fromRankZero {
		do(func() { a.epoch.meeting-- })
	}
}

func (k *keeper) suspect(rank int) {
	if p := k.epoch.seats[rank]; p != nil {
		p.agent.silence.LostByOthers()
	}
	if rank == 0 && k.epoch.pulse != nil {
		k.epoch.pulse.LostByOthers()
	}
}

// goOnWithout takes every rank that the survivors of a Shrink have left behind so far.
func (k *keeper) goOnWithout(lost []int) {
	e := k.epoch
	var left []string
	for _, rank := range lost {
		p := e.seats[rank]
		switch {
		case rank == 0 && e.phase == running:
			k.rankZeroFroze()
			return
		case p != nil && !p.dismissed:
			if !p.removed {
				left = append(left, p.name())
			}
			k.dismiss(p)
		case e.missed[rank] != "":
			left = append(left, stall.Name(rank, e.missed[rank]))
			delete(e.missed, rank)
		}
	}
	// A rank 0 that speaks for itself also knows whether the job can go on.
	if len(left) > 0 && e.phase == running && !k.healing.SaysReady {
		k.say("", "the job goes on without %s", stall.List(left))
	}
}

func (k *keeper) seatNewcomer(a *agentRun, slot, rank int) {
	for _, p := range a.live() {
		if p.slot != slot || p.rank != unseated || rank <= 0 {
			continue
		}
		verb := "has joined"
		if a.returns {
			verb = "is back"
		}
		k.seat(p, rank)
		a.voices.set(p.id, rank)
		k.say(a.owner.Name, "host %s %s, as rank %d", a.owner.Name, verb, rank)
	}
}

func (k *keeper) becomeReady(text string) {
	e := k.epoch
	if e.phase != running {
		return
	}
	if e.ready.IsZero() {
		e.ready = k.now
	}
	e.readyText, k.displaced = text, nil
	k.log.status = k.statusText()
	supervisor.Notify("READY=1\n" + statusLine(k.log.status))
}

// feelPulse returns when rank 0 hangs up.
func (k *keeper) feelPulse(ctx context.Context, stream protocol.Stream, do func(func())) {
	pulse := outage.NewWatch(k.job.LostAfter, k.beat())
	pulse.CannotAsk()
	do(func() { k.epoch.pulse, k.epoch.closing = pulse, false })
	defer do(func() {
		if k.epoch.pulse == pulse {
			k.epoch.pulse, k.epoch.closing = nil, true
		}
	})
	for launchrpc.Write(stream, launchrpc.Request{}) == nil && launchrpc.Read(stream, new(launchrpc.Reply)) == nil {
		pulse.Heard()
		// A read, unlike a sleep, ends as soon as the rank hangs up.
		_ = stream.SetReadDeadline(time.Now().Add(k.beat()))
		if _, err := stream.Read(make([]byte, 1)); err == io.EOF || ctx.Err() != nil { //nolint:errorlint // Read returns it bare.
			return
		}
		_ = stream.SetReadDeadline(time.Time{})
	}
}

// sendPictures returns when the rank hangs up. One that reads slowly skips to the latest.
func (k *keeper) sendPictures(ctx context.Context, stream protocol.Stream) {
	ctx, hungUp := context.WithCancel(ctx)
	defer hungUp()
	k.tasks.Go(func() {
		_, _ = io.Copy(io.Discard, stream)
		hungUp()
	})
	for {
		p := k.picture.Load()
		if launchrpc.Write(stream, launchrpc.HostsAt{Hosts: p.hosts, Now: time.Now()}) != nil {
			return
		}
		select {
		case <-p.replaced:
		case <-ctx.Done():
			return
		}
	}
}
