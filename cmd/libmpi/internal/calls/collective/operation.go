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

func mpiOpFree(_ *object.Call, op *object.Op) error {
	if object.Predefined(op.Handle) {
		return object.Errorf(abi.ErrOp, "op is %s; free only what MPI_Op_create made", abi.Names[op.Handle])
	}
	object.Ops.Remove(op.Handle)
	return nil
}

func mpiOpCommutative(_ *object.Call, op *object.Op) bool { return op.Commutative }

var (
	inArgs    = args{"inbuf", "count", "", "datatype"}
	inoutArgs = args{"inoutbuf", "count", "", "datatype"}
)

func mpiReduceLocal(call *object.Call, inbuf, inoutbuf abi.Address, count int, datatype *object.Datatype, op *object.Op) error {
	var c collective
	inout := buffer{inoutbuf, count, datatype}
	if err := c.setOp(op, datatype); err != nil {
		return err
	}
	if err := c.values(&c.src, inout.at(inbuf), &inArgs); err != nil {
		return err
	}
	if err := c.values(&c.dst, inout, &inoutArgs); err != nil {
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

// values is b.view for the elements that c's operation takes.
func (c *collective) values(v *ranks.View, b buffer, named *args) error {
	if n := b.datatype.PlainSize(b.address, b.count); n >= 0 && c.reduction != nil && object.OnlyHost() {
		switch c.reduction.Number { // the commonest are spared the way through bytes
		case object.Int32:
			*v = ranks.ViewOf(abi.Slice[int32](b.address, n/4))
			return nil
		case object.Int64:
			*v = ranks.ViewOf(abi.Slice[int64](b.address, n/8))
			return nil
		case object.Float32:
			*v = ranks.ViewOf(abi.Slice[float32](b.address, n/4))
			return nil
		case object.Float64:
			*v = ranks.ViewOf(abi.Slice[float64](b.address, n/8))
			return nil
		}
	}
	if err := b.view(v, named, 1); err != nil {
		return err
	}
	c.setType(v)
	return nil
}

// setType makes packed bytes the elements that c's operation takes.
func (c *collective) setType(v *ranks.View) {
	if c.reduction != nil {
		*v = c.reduction.Typed(*v)
	} else {
		*v = ranks.Records(*v, max(c.datatype.Size, 1))
	}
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
