package trace

import (
	"encoding/gob"
	"net"
	"time"

	"github.com/goclust/goclust/internal/sys/awake"
)

// Stream sends a Recorder's reports to the collector. No call waits for it: while the
// collector is slow, events are dropped and totals go on.
type Stream struct {
	recorder *Recorder
	conn     net.Conn
	encoder  *gob.Encoder
	decoder  *gob.Decoder

	echo   Exchange
	offset int64
	exact  bool

	requests chan request
	ended    chan struct{}
	err      error // once ended is closed
}

// request asks for a report at once.
type request struct {
	leaving uintptr // the goroutine that asks for the last
	done    chan struct{}
}

const (
	// firstPeriod doubles up to Limits.Period, so that an early crash leaves something.
	firstPeriod = 10 * time.Millisecond
	// edgePings compare the clocks at each end of a trace, which may be very short.
	edgePings = 8
)

// NewStream starts to report on conn, which it closes in the end.
func NewStream(r *Recorder, conn net.Conn, hello Hello) *Stream {
	s := &Stream{
		recorder: r, conn: conn, encoder: gob.NewEncoder(conn), decoder: gob.NewDecoder(conn),
		requests: make(chan request), ended: make(chan struct{}),
	}
	hello.Clock = OwnClock()
	go func() {
		defer close(s.ended)
		defer conn.Close()
		s.err = s.run(hello)
	}()
	return s
}

func (s *Stream) run(hello Hello) error {
	if err := s.encoder.Encode(hello); err != nil {
		return err
	}
	pings := edgePings
	for period := time.Duration(0); ; period = min(max(2*period, firstPeriod), s.recorder.limits.Period) {
		var asked request
		select {
		case <-time.After(period):
		case asked = <-s.requests:
		}
		if asked.leaving != 0 {
			pings = edgePings
		}
		if err := s.round(pings, asked.leaving); err != nil || asked.leaving != 0 {
			return err
		}
		if asked.done != nil {
			close(asked.done)
		}
		pings = 1
	}
}

func (s *Stream) round(pings int, leaving uintptr) error {
	for ; pings > 0 && !s.exact; pings-- {
		if err := s.exchange(&Report{}); err != nil {
			return err
		}
	}
	report := s.recorder.report(s.offset, leaving)
	report.Last = leaving != 0
	return s.exchange(&report)
}

func (s *Stream) exchange(report *Report) error {
	report.Echo, report.Sent = s.echo, Now()
	if err := s.encoder.Encode(report); err != nil {
		return err
	}
	var receipt Receipt
	if err := s.decoder.Decode(&receipt); err != nil {
		return err
	}
	s.echo = Exchange{Sent: report.Sent, Returned: Now(), Arrived: receipt.Arrived, Answered: receipt.Answered}
	s.offset, s.exact = receipt.Offset, receipt.Exact
	return nil
}

// Flush returns once the collector has all that has happened, or after patience.
func (s *Stream) Flush(patience time.Duration) {
	s.ask(request{done: make(chan struct{})}, patience)
}

// Close sends the last report, within patience, and returns why the collector lacks any.
// The calls that this goroutine is in end with it.
func (s *Stream) Close(patience time.Duration) error {
	_, goroutine := here()
	s.ask(request{leaving: goroutine}, patience)
	s.conn.Close()
	select {
	case s.requests <- request{leaving: goroutine}: // if it only waited for its period
	case <-s.ended:
	}
	<-s.ended
	return s.err
}

func (s *Stream) ask(r request, patience time.Duration) {
	late := make(chan struct{})
	defer awake.AfterFunc(patience, func() { close(late) })()
	for requests := s.requests; ; requests = nil {
		select {
		case requests <- r:
			continue
		case <-r.done:
		case <-s.ended:
		case <-late:
		}
		return
	}
}
