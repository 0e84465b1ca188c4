package collective

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// collective is a call whose arguments have been checked.
type collective struct {
	comm     *object.Comm
	kind     kind
	dst, src ranks.View
	root     int // as the program gave it

	op        *object.Op
	reduction *object.Reduction // nil unless op is predefined
	datatype  *object.Datatype  // nil unless it is not

	space *space // nil if it needs none
}

// isSimple reports whether c is one call of package collectives, and nothing more.
func (c *collective) isSimple() bool {
	return c.space == nil && c.datatype == nil && c.comm.Local == nil
}

// run carries c out, unless checking it gave an error.
func (c *collective) run(call *object.Call, err error) error {
	if err == nil && c.isSimple() {
		return c.step(call.Context(), c.comm.Ranks, c.predefinedOp(), c.root)
	}
	if err == nil {
		err = c.carryOut(call.Context(), c.comm)
	}
	c.space.recycle()
	return err
}

// start has c go on in the background, unless checking it gave an error.
func (c *collective) start(call *object.Call, err error) (*object.Request, error) {
	if err != nil {
		return nil, err
	}
	if c.isSimple() {
		return object.NewRequest(c.comm, c.begin(call.Context(), c.comm.Ranks, c.predefinedOp()), nil), nil
	}
	kept := *c // so that only these are on the heap
	if !c.hasSeveralSteps() {
		return kept.launch(call.Context(), c.comm, c.space.recycle)
	}
	// A goroutine could not keep its steps in order with the program's later collectives.
	fork := c.comm.Fork()
	return kept.launch(call.Context(), fork, fork.Release)
}

// persist keeps c for MPI_Start, unless checking it gave an error. It gets a communicator
// of its own, since ranks may start such requests in different orders.
func (c *collective) persist(err error) (*object.Request, error) {
	if err != nil {
		return nil, err
	}
	c.holdDatatype()
	p := &persistent{c, c.comm.Fork()}
	request := object.NewPersistent(c.comm, p.start)
	request.Extension = p
	return request, nil
}

// persistent is a collective that is kept for MPI_Start.
type persistent struct {
	collective *collective
	fork       *object.Comm
}

func (p *persistent) start(call *object.Call) (*object.Request, error) {
	return p.collective.launch(call.Context(), p.fork, func() {})
}

// Free makes p an [object.Extension].
func (p *persistent) Free() error {
	p.collective.releaseDatatype()
	p.fork.Release()
	return nil
}

// carryOut does all of c on its communicator or a fork of that, and waits for it.
func (c *collective) carryOut(ctx context.Context, on *object.Comm) error {
	if err := c.space.pack(ctx); err != nil {
		return err
	}
	op, user := c.borrowOp()
	if c.hasSeveralSteps() {
		return c.finish(ctx, user, c.cross(ctx, on, op))
	}
	return c.finish(ctx, user, c.step(ctx, on.Ranks, op, c.root))
}

// launch is carryOut in the background. It calls over once c needs nothing more.
func (c *collective) launch(ctx context.Context, on *object.Comm, over func()) (*object.Request, error) {
	if c.hasSeveralSteps() {
		c.holdDatatype()
		return object.Go(c.comm, func(context.Context) (err error) {
			defer over()
			defer c.releaseDatatype()
			on.Ranks.TraceAs(ctx, func() { err = c.carryOut(ctx, on) })
			return err
		}), nil
	}
	if err := c.space.pack(ctx); err != nil {
		return nil, err
	}
	op, user := c.borrowOp()
	return object.NewRequest(c.comm, c.begin(ctx, on.Ranks, op), func(err error) error {
		defer over()
		return c.finish(ctx, user, err)
	}), nil
}

// begin starts the one step of c, and has reports name the call in ctx for it.
func (c *collective) begin(ctx context.Context, on *ranks.Comm, op ranks.Op) *ranks.Request {
	started := c.startStep(on, op)
	on.NoteStarter(ctx)
	return started
}

// finish follows the last step, which gave err.
func (c *collective) finish(ctx context.Context, user *userOp, err error) error {
	if err = user.giveBack(err); err != nil {
		return err
	}
	return c.space.unpack(ctx)
}
