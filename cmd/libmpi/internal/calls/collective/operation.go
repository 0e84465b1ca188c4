package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiOpCreate(_ *object.Call, function abi.Callback, commute bool) (*object.Op, error) {
	if function.Function == 0 {
		return nil, object.Null("user_fn")
	}
	op := &object.Op{Function: function, Commutative: commute}
	op.Handle = object.Ops.Add(op)
	return op, nil
}

func mpiOpFree(_ *object.Call, op *object.Op) (*object.Op, error) {
	if object.Predefined(op.Handle) {
		return nil, object.Errorf(abi.ErrOp, "op is %s; free only what MPI_Op_create made", abi.Names[op.Handle])
	}
	object.Ops.Remove(op.Handle)
	return nil, nil
}

func mpiOpCommutative(_ *object.Call, op *object.Op) (bool, error) { return op.Commutative, nil }

var (
	inArgs    = args{"inbuf", "count", "", "datatype"}
	inoutArgs = args{"inoutbuf", "count", "", "datatype"}
)

func mpiReduceLocal(call *object.Call, inbuf, inoutbuf abi.Address, count int, datatype *object.Datatype, op *object.Op) (err error) {
	var c collective
	inout := buffer{inoutbuf, count, datatype}
	if op.Handle == abi.OpNoOp || op.Handle == abi.OpReplace {
		return replaceLocally(call, inbuf, inout, op)
	}
	if err := c.setOp(op, datatype); err != nil {
		return err
	}
	if c.src, err = c.values(inout.at(inbuf), &inArgs); err != nil {
		return err
	}
	if c.dst, err = c.values(inout, &inoutArgs); err != nil {
		return err
	}
	if inout.isAliasedBy(inbuf) {
		return object.Errorf(abi.ErrBuffer, "inbuf and inoutbuf are the same; give two buffers")
	}
	combine, user := c.borrowOp()
	if user != nil && !object.OnGPU(c.src) && !object.OnGPU(c.dst) {
		user.apply(inbuf, inoutbuf, count)
		return user.giveBack(nil)
	}
	return user.giveBack(ranks.Combine(call.Context(), c.dst, c.src, c.dst, combine))
}

// replaceLocally is for the two operations of one-sided calls, which MPICH allows here too.
func replaceLocally(call *object.Call, inbuf abi.Address, inout buffer, op *object.Op) error {
	dst, err := inout.view(&inoutArgs, 1)
	if err != nil || op.Handle == abi.OpNoOp {
		return err
	}
	src, err := inout.at(inbuf).view(&inArgs, 1)
	if err != nil {
		return err
	}
	return object.Copy(call.Context(), dst, src)
}

// setOp makes c a reduction.
func (c *collective) setOp(op *object.Op, datatype *object.Datatype) (err error) {
	c.op = op
	switch {
	case datatype == nil:
		return noDatatype("datatype")
	case object.Predefined(op.Handle):
		c.reduction, err = op.On(datatype)
		return err
	}
	c.datatype = datatype
	return checkRoom(datatype)
}

// values returns b as the elements that c's operation takes.
func (c *collective) values(b buffer, named *args) (ranks.View, error) {
	view, err := b.view(named, 1)
	if err != nil {
		return view, err
	}
	return c.typed(view), nil
}

func (c *collective) typed(bytes ranks.View) ranks.View {
	if c.reduction != nil {
		return c.reduction.Typed(bytes)
	}
	return ranks.Records(bytes, max(c.datatype.Size, 1))
}

func (c *collective) predefinedOp() ranks.Op {
	if c.reduction == nil {
		return 0
	}
	return c.reduction.Op
}

// borrowOp returns c's operation, if it has one. The caller gives user back, nil or not.
func (c *collective) borrowOp() (op ranks.Op, user *userOp) {
	if c.datatype == nil {
		return c.predefinedOp(), nil
	}
	user = borrowUserOp(c.op, c.datatype)
	return user.op, user
}

// holdDatatype keeps the handle good that a function of the program is given.
func (c *collective) holdDatatype() {
	if c.datatype != nil {
		c.datatype.Hold()
	}
}

func (c *collective) releaseDatatype() {
	if c.datatype != nil {
		c.datatype.Release()
	}
}
