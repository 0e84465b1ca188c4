package ranks

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/job/timeline"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/internal/sys/awake"
	"github.com/goclust/goclust/ranks/internal/control"
	"github.com/goclust/goclust/ranks/internal/roster"
)

// tracer is a rank's part in tracing its job. Its reports go to the launcher if that
// collects them, and else to rank 0. Its methods do nothing if it is nil.
type tracer struct {
	job      *job
	cfg      Config
	hello    trace.Hello
	recorder *trace.Recorder

	collector *timeline.Collector // on rank 0, unless the launcher has one
	route     net.Conn            // to the collector, once it is known
	stream    atomic.Pointer[trace.Stream]
	unsent    error // why reports did not get there
	lastFault time.Time

	life     context.Context // ends once rank 0 takes no more reports
	end      context.CancelFunc
	serving  sync.WaitGroup
	relaying sync.RWMutex // read-locked for each newcomer whose reports go on to the launcher
	err      error        // why the file was not written
}

const (
	// lastReportTime is how long a rank that leaves waits for the collector.
	lastReportTime = 5 * time.Second
	// afterFaultTime is the same after a failure, when a launcher is about to lose patience.
	afterFaultTime = 500 * time.Millisecond
	// faultReportTime lets the other ranks' reports of a fault reach rank 0.
	faultReportTime = 20 * time.Millisecond
	// faultDraftTime is the most by which rank 0's writing of them may delay the news.
	faultDraftTime = time.Second
)

// newTracer returns nil unless the job is traced.
func (j *job) newTracer(cfg Config, found roster.Roster) (*tracer, error) {
	if !found.Traced && (j.rank != 0 || cfg.Trace == "") {
		if cfg.Trace != "" && (j.rank == 1 || cfg.Newcomer) {
			cfg.Logger.Warn("the job is not traced, since its rank 0 has no --trace (GOCLUST_TRACE); give it the setting")
		}
		return nil, nil
	}
	t := &tracer{job: j, cfg: cfg, recorder: trace.NewRecorder(len(found.Members)), hello: trace.Hello{
		Job: found.Job, Rank: j.rank, Size: len(found.Members), Founders: found.Founders, Host: j.self.Offer.Host,
	}}
	ctx, cancel := awake.WithTimeout(j.life, handshake.Patience(cfg.LostAfter))
	defer cancel()
	var err error
	if t.route, err = j.origin.launcher.Trace(ctx); err != nil {
		t.warn(err)
		return nil, nil
	}
	if t.route == nil && j.rank == 0 {
		if t.collector, err = timeline.Open(cfg.Trace); err != nil {
			return nil, err
		}
		var far net.Conn
		t.route, far = net.Pipe()
		t.serving.Go(func() {
			defer far.Close()
			t.collector.Serve(far)
		})
	}
	t.life, t.end = context.WithCancel(context.Background())
	return t, nil
}

func (t *tracer) warn(err error) {
	t.cfg.Logger.Warn(fmt.Sprintf("the trace of %s is not complete, since its reports could not reach the launcher or rank 0: %v", t.job.Name(t.job.rank), err))
}

func (t *tracer) recording() *trace.Recorder {
	if t == nil {
		return nil
	}
	return t.recorder
}

// start begins to report, with the call of Join that is about to return.
func (t *tracer) start() {
	if t == nil {
		return
	}
	if t.route == nil {
		if t.route, t.unsent = t.dialRankZero(); t.unsent != nil {
			return
		}
	}
	if caller := t.cfg.joinCaller; caller != nil {
		defer t.recorder.Attribute(caller).End()
	}
	t.recorder.Earlier(t.cfg.joinBegan)
	t.stream.Store(trace.NewStream(t.recorder, t.route, t.hello))
}

// traceMark is the first byte of a connection for reports. The control plane's start with TLS.
const traceMark = 'T'

func (t *tracer) dialRankZero() (net.Conn, error) {
	config, err := handshake.TLS(t.cfg.Secret)
	if err != nil {
		return nil, err
	}
	patience := handshake.Patience(t.cfg.LostAfter)
	ctx, cancel := awake.WithTimeout(t.job.life, patience)
	defer cancel()
	raw, err := t.job.endpoint.DialControl(ctx, 0)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, config)
	return conn, handshake.GuardFor(ctx, raw, patience, func() error {
		if _, err := raw.Write([]byte{traceMark}); err != nil {
			return err
		}
		return conn.Handshake()
	})
}

// admitting returns what takes the connections from other ranks' DialControl.
func (t *tracer) admitting(admitControl func(net.Conn)) func(net.Conn) {
	if t == nil || t.job.rank != 0 {
		return admitControl
	}
	tlsConfig := sync.OnceValues(func() (*tls.Config, error) { return handshake.TLS(t.cfg.Secret) })
	return func(conn net.Conn) {
		spare := context.AfterFunc(t.life, func() { conn.Close() })
		defer spare()
		first, whole, err := handshake.Peek(conn)
		if err == nil && first != traceMark {
			spare()
			admitControl(whole)
			return
		}
		defer conn.Close()
		if config, tlsErr := tlsConfig(); cmp.Or(err, tlsErr) == nil {
			t.serve(tls.Server(conn, config))
		}
	}
}

// serve takes another rank's reports. Those of a newcomer that the launcher did not
// start go on to the launcher.
func (t *tracer) serve(conn net.Conn) {
	if t.collector != nil {
		t.collector.Serve(conn)
		return
	}
	t.relaying.RLock()
	defer t.relaying.RUnlock()
	onward, _ := t.job.origin.launcher.Trace(t.life) // the newcomer tells of a failure
	if onward == nil {
		return
	}
	var copying sync.WaitGroup
	defer copying.Wait()
	defer onward.Close()
	defer context.AfterFunc(t.life, func() { onward.Close() })()
	copying.Go(func() {
		_, _ = io.Copy(conn, onward)
		conn.Close()
	})
	_, _ = io.Copy(onward, conn)
}

// hear saves what there is before any call fails here, since the program may then exit.
func (t *tracer) hear(n control.Notice) {
	if t == nil || n.Kind == control.Stalled {
		return
	}
	t.recorder.Mark(n.Text)
	stream := t.stream.Load()
	if stream == nil || n.Orderly || time.Since(t.lastFault) < cascadeWindow {
		return
	}
	t.lastFault = time.Now()
	stream.Flush(min(tellingTime, t.cfg.LostAfter/8))
	if t.collector != nil {
		time.Sleep(faultReportTime)
		// No heartbeat is read meanwhile, so a slow disk must not hold this up for long.
		t.collector.Flush(min(faultDraftTime, t.cfg.LostAfter/8))
	}
}

// stop sends the last report, and on rank 0 writes the file and the summary.
func (t *tracer) stop(why error) {
	if t == nil {
		return
	}
	patience := lastReportTime
	if why != nil {
		patience = afterFaultTime
	}
	if stream := t.stream.Load(); stream != nil {
		t.unsent = stream.Close(patience)
	} else if t.route != nil {
		t.route.Close()
	}
	if t.unsent != nil && why == nil { // a failure is the likely cause, and matters more
		t.warn(t.unsent)
	}
	// Other ranks' last reports may still be on their way.
	defer t.end()
	defer awake.AfterFunc(patience, t.end)()
	t.relaying.Lock()
	defer t.relaying.Unlock()
	if t.collector == nil {
		return
	}
	t.serving.Wait()
	t.collector.AwaitRanks(t.life)
	var summary string
	summary, t.err = t.collector.Close()
	fmt.Fprint(os.Stderr, summary)
}

// failure returns why the file was not written, after stop.
func (t *tracer) failure() error {
	if t == nil {
		return nil
	}
	return t.err
}
