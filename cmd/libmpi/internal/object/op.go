package object

import "github.com/goclust/goclust/cmd/libmpi/internal/abi"

// Op says how a reduction combines values.
type Op struct {
	Handle      abi.Handle
	Commutative bool
	Function    abi.Callback // of one that the program made

	reductions [numbers]*Reduction // of a predefined one, where it applies
}

func init() {
	for h := abi.OpMax; h <= abi.OpEqual; h++ {
		op := &Op{Handle: h, Commutative: h != abi.OpReplace && h != abi.OpNoOp}
		for number := range numbers {
			op.reductions[number] = newReduction(h, number)
		}
		Ops.Predefine(h, op)
	}
}

// On returns what a predefined operation does to the values of a datatype, which must be
// all of one kind.
func (op *Op) On(t *Datatype) (*Reduction, error) {
	if basic := t.Basic(); basic != nil {
		if r := op.reductions[numberOf(basic.Handle)]; r != nil {
			return r, nil
		}
	}
	return nil, op.refusal(t.Basic())
}

func (op *Op) refusal(basic *Datatype) error {
	name := abi.Names[op.Handle]
	switch {
	case !Predefined(op.Handle):
		return Errorf(abi.ErrOp, "op came from MPI_Op_create; this call takes only predefined operations")
	case op.Handle == abi.OpReplace || op.Handle == abi.OpNoOp:
		return Errorf(abi.ErrOp, "op is %s, which is only for one-sided calls", name)
	case op.Handle == abi.OpEqual:
		return Errorf(abi.ErrOp, "op is %s, which goclust's MPI library does not have; compare the results of MPI_MIN and MPI_MAX", name)
	case basic == nil:
		return Errorf(abi.ErrOp, "op is %s, but the datatype is not made of one basic type; make an operation with MPI_Op_create", name)
	}
	return Errorf(abi.ErrOp, "op is %s, which does not apply to %s; use another datatype, or make an operation with MPI_Op_create", name, abi.Names[basic.Handle])
}
