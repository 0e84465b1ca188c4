package nn

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A Reducer sums or gathers rows over all the shares of some layers.
type Reducer interface {
	// Sum replaces x by its sum, once the sum before it has ended. If x is sparse,
	// many of each share's rows are zero. In the background it returns at once.
	Sum(ctx context.Context, x backend.Rows, sparse, background bool) error
	// Gather sets dst from each share's pieces, of which x is this one's. It takes its
	// turn as a sum does.
	Gather(ctx context.Context, dst, x backend.Rows, p *Pieces, background bool) error
	// Wait ends a sum in the background, if there is one.
	Wait() error
}

// Settings are what a share is loaded with.
type Settings struct {
	Device  backend.Device // which must meet the model's needs
	Reducer Reducer
	Team    []Share // of the same layers, in the Reducer's order; this one is among them
	Context int     // the most tokens in a sequence
	Cache   dtype.Type
	// Overlap says that sums are slow enough to be worth hiding behind computing.
	Overlap bool
	Shelf   backend.Shelf // of the paged parts, if the share has any
}

// A Decoder is a share of a model, ready to run.
type Decoder struct {
	WeightBytes int64
	StateBytes  [state.Kinds]int // of one unit

	Settings
	model     *Model
	tables    []*table
	nGrams    *nGramReader // or nil
	rotations []*backend.Rotation
	x, logits backend.Rows
	planes    []plane
	carried   []backend.Rows // hold something for each token from layer to layer

	phases []phase
	output []func(*lane) // in the last stage
	head   *headRun      // likewise, or nil

	encoder *Encoder // if these are the layers of a Stack

	positions []int
	tokens    []float32 // see [Model.tokenPlane]
	lanes     [2]lane
	summing   *lane // whose sum may be in the background
	failure   error // of a gathering within a step
}

// A phase is the steps up to the next sum, or to the end.
type phase struct {
	steps []func(*lane)
	ends  value
}

// Load reads a share of the weights onto a device.
func (m *Model) Load(ctx context.Context, file *checkpoint.Checkpoint, share Share, s Settings) (*Decoder, error) {
	b := newBuilder(m, share, bound(file))
	b.ctx, b.device, b.sizes, b.cache, b.context = ctx, s.Device, s.Device, s.Cache, s.Context
	b.team, b.paging.shelf = s.Team, s.Shelf
	m.build(b)
	b.page()
	s.Overlap = s.Overlap && !anyPaged(s.Team) // each lane would read the experts
	b.decoder.start(s)
	return b.decoder, b.err
}

func (d *Decoder) start(s Settings) {
	d.Settings = s
	for i := range d.lanes {
		l := &d.lanes[i]
		l.Device = s.Device
		l.elementwise, _ = s.Device.(backend.Elementwise)
		l.recurrent, _ = s.Device.(backend.Recurrent)
	}
	if d.head != nil {
		d.head.start(d)
	}
}

// A Segment is consecutive tokens of one sequence, whose state has been prepared
// for them. The last Outputs of them get logits. A head is told of those, and of the
// last Seen, which is 0 without one.
type Segment struct {
	State                          *state.Sequence
	Position, Count, Outputs, Seen int
}

// Forward passes the segments' tokens, as Embed or the stage before has left them,
// through the share's layers. The last stage returns its part of the logits, valid
// until the next call, and any other updates the input. A stage's shares must call
// it alike. No sum outlives it, so the device may be closed after an error.
func (d *Decoder) Forward(ctx context.Context, input []float32, segments []Segment) (backend.HostRows, error) {
	d.lanes[0].ahead = d.model.lookingAhead(input, segments)
	lanes := d.formLanes(segments)
	if len(lanes) == 1 {
		return d.forward(ctx, input, lanes)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	logits, err := d.forward(ctx, input, lanes)
	cancel(err)
	_ = d.Reducer.Wait() // one is left only after an error, which says more
	return logits, err
}

func (d *Decoder) forward(ctx context.Context, input []float32, lanes []lane) (backend.HostRows, error) {
	n := len(d.positions)
	d.Device.Begin()
	d.Device.Write(d.x.First(n), input)
	for _, p := range d.planes {
		d.Device.Write(p.rows.First(n), input[n*p.offset:])
	}
	d.model.seek(d.rotations, d.positions, input)
	d.tokens = d.model.tokenPlane(input, n)
	d.summing, d.failure = nil, nil
	for p := range d.phases {
		for i := range lanes {
			if err := d.advance(ctx, &lanes[i], &d.phases[p], len(lanes) > 1); err != nil {
				return backend.HostRows{}, err
			}
		}
	}
	if d.output != nil {
		return d.finish(ctx, lanes)
	}
	x, err := d.Device.Result(ctx, d.x.First(n))
	if err == nil {
		x.CopyTo(input)
	}
	return backend.HostRows{}, err
}

func (d *Decoder) advance(ctx context.Context, l *lane, p *phase, background bool) error {
	if d.summing == l {
		d.summing = nil
		if err := d.Reducer.Wait(); err != nil {
			return err
		}
	}
	l.run(ctx, p.steps)
	if d.failure != nil || !p.ends.partial || l.rows == 0 {
		return d.failure
	}
	d.summing = l
	if p.ends.pieces != nil {
		return d.Reducer.Gather(ctx, l.of(p.ends.whole), l.of(p.ends.Rows), p.ends.pieces, background)
	}
	return d.Reducer.Sum(ctx, l.of(p.ends.Rows), p.ends.sparse, background)
}

// finish brings together the rows that the lanes have kept, and makes their logits.
func (d *Decoder) finish(ctx context.Context, lanes []lane) (backend.HostRows, error) {
	for i := 0; d.head != nil && i < len(lanes); i++ {
		if err := d.tellHead(ctx, &lanes[i]); err != nil {
			return backend.HostRows{}, err
		}
	}
	joined := &lanes[0]
	for i := 1; i < len(lanes); i++ {
		d.Device.Copy(d.x.Slice(joined.rows, lanes[i].rows), lanes[i].of(d.x))
		joined.rows += lanes[i].rows
	}
	if joined.rows == 0 {
		return backend.HostRows{}, d.Device.Finish(ctx)
	}
	joined.run(ctx, d.output)
	return d.Device.Result(ctx, joined.of(d.logits))
}
