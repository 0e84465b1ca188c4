package elem

import (
	"fmt"
	"hash/crc32"
	"sync"
	"sync/atomic"
)

// Op combines two elements. The zero Op is none.
type Op uint64

// The library's operations. Their numbers are part of the wire format.
const (
	Sum Op = iota + 1
	Product
	Min
	Max
	And
	Or
	Xor
	Mean
	MinLoc
	MaxLoc
)

var opNames = [...]string{
	Sum: "Sum", Product: "Product", Min: "Min", Max: "Max", And: "And", Or: "Or", Xor: "Xor",
	Mean: "Mean", MinLoc: "MinLoc", MaxLoc: "MaxLoc",
}

// The low bits of a user's Op are two flags and a checksum of its name. The rest
// number it within this process.
const (
	// OpBits is the width of a Shared Op.
	OpBits = 16

	userBit    Op = 1 << (OpBits - 1)
	orderedBit Op = userBit >> 1
)

// UserOp is an operation that a program has defined.
type UserOp struct {
	Name    string
	Type    Type
	Ordered bool
	Prompt  bool // Combine never blocks, so it needs no goroutine of its own
	Combine func(dst, a, b []byte)
}

// AppliesTo reports whether u combines elements of a type. One for bytes takes opaque records too.
func (u *UserOp) AppliesTo(t Type) bool { return t == u.Type || u.Type == Uint8 && t.IsOpaque() }

var userOps struct {
	sync.RWMutex
	all   atomic.Pointer[[]*UserOp] // read with no lock
	names map[Op]string             // by Shared Op, for the calls of other ranks
}

// NewOp returns an Op that stands for u as long as the process lives.
func NewOp(u UserOp) Op {
	shared := userBit | Op(crc32.ChecksumIEEE([]byte(u.Name)))&(orderedBit-1)
	if u.Ordered {
		shared |= orderedBit
	}
	userOps.Lock()
	defer userOps.Unlock()
	if userOps.names == nil {
		userOps.names = make(map[Op]string)
	}
	userOps.names[shared] = u.Name
	all := append(allUserOps(), &u)
	userOps.all.Store(&all)
	return Op(len(all))<<OpBits | shared
}

func allUserOps() []*UserOp {
	if all := userOps.all.Load(); all != nil {
		return *all
	}
	return nil
}

// User returns what NewOp was given, or nil if o did not come from there.
func (o Op) User() *UserOp {
	all := allUserOps()
	if i := uint64(o>>OpBits) - 1; i < uint64(len(all)) && o&userBit != 0 {
		return all[i]
	}
	return nil
}

// MayBlock reports whether o is a user's operation that is not Prompt.
func (o Op) MayBlock() bool {
	u := o.User()
	return u != nil && !u.Prompt
}

// Shared returns the part of o that is alike on every rank, and so goes in a frame.
// That of a user's Op cannot combine anything.
func (o Op) Shared() Op { return o & (1<<OpBits - 1) }

// ValidShared reports whether o is none, or the Shared part of some Op.
func (o Op) ValidShared() bool { return o <= MaxLoc || o == o.Shared() && o&userBit != 0 }

// Ordered reports whether o's operands must be combined in rank order.
func (o Op) Ordered() bool { return o&orderedBit != 0 }

func (o Op) String() string {
	switch {
	case o >= Sum && o <= MaxLoc:
		return opNames[o]
	case o&userBit == 0:
		return fmt.Sprintf("Op(%d)", uint64(o))
	}
	kind := "commutative operation"
	if o.Ordered() {
		kind = "operation"
	}
	if u := o.User(); u != nil {
		return fmt.Sprintf("%s %q", kind, u.Name)
	}
	userOps.RLock()
	defer userOps.RUnlock()
	if name, ok := userOps.names[o]; ok {
		return fmt.Sprintf("%s %q", kind, name)
	}
	return fmt.Sprintf("its own %s %04x", kind, uint64(o))
}
