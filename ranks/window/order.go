package window

import (
	"encoding/binary"
	"errors"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// A rank that cannot map a part sends its owner batches of orders. An order is
// a header, a word more for each of a shape and a kind, and then its operand, padded to whole
// words. Changing any of this changes frame.Version.

// The tags of a Window's messages.
const (
	batchTag = iota
	dataTag  // what a writeLong writes
	replyTag // answers come in the order they were asked for
	grantTag // and on from it, by rank: a part's lock is the receiver's, or with a byte is not
)

const (
	headerSize = 3 * word

	// batchSize bounds a batch, and with it how long the target works on one.
	batchSize = 32 << 10

	// maxOperand leaves room in a batch for one more header, so that a Flush rides along.
	maxOperand = batchSize - 2*headerSize - 2*word

	// longPut is the size from which a message of its own, which lands straight
	// in the part, costs less than being copied into and out of a batch.
	longPut = 16 << 10
)

// action is what an order asks for.
type action uint8

// From writeLong on, an action has a message follow it, and ends its batch. An
// answer shows that all earlier orders have taken effect.
const (
	write     action = iota + 1 // the operand is the data
	merge                       // the same, for Accumulate
	define                      // the operand is a piece of a shape's encoding, of which at bytes follow
	takeLock                    // in the mode of size; answered under grantTag
	tryLock                     // the same, but it does not wait its turn
	leaveLock                   // in the mode of size
	writeLong                   // the data follows
	read                        // answered with the data, which may be none
	fetch                       // a merge, with no operand for Keep; answered with what it found
	addOne                      // the operand is two padded elements; answered with one
	swapOne                     // the same
)

type order struct {
	action   action
	op       elem.Op // of a merge
	slot     uint8   // of the shape that the elements from at have, or 0 for none
	at, size uint64  // in bytes; addOne and swapOne have no size
	skip     uint64  // the bytes of a shape's elements before those of a merge
	kind     uint64  // the elements' type in a Mixed window, or an allowed operation's identity
	operand  []byte
}

func padded(n int) int { return (n + word - 1) &^ (word - 1) }

// length returns the bytes that the order takes in a batch.
func (o *order) length() int {
	return headerSize + wordsIf(o.slot != 0)*word + wordsIf(o.kind != 0)*word + padded(len(o.operand))
}

func wordsIf(present bool) int {
	if present {
		return 1
	}
	return 0
}

// merges reports whether the order combines elements by an operation.
func (o *order) merges() bool { return o.action == merge || o.action == fetch }

// appendTo adds the order to a batch that has room for it.
func (o *order) appendTo(batch []byte) []byte {
	le := binary.LittleEndian
	batch = le.AppendUint64(batch, uint64(o.action)|uint64(o.op)<<8|uint64(o.slot)<<16|uint64(wordsIf(o.kind != 0))<<24)
	batch = le.AppendUint64(le.AppendUint64(batch, o.at), o.size)
	if o.slot != 0 {
		batch = le.AppendUint64(batch, o.skip)
	}
	if o.kind != 0 {
		batch = le.AppendUint64(batch, o.kind)
	}
	batch = append(batch, o.operand...)
	return batch[:padded(len(batch))]
}

// typeIn returns the type of the elements of an order that has no allowed operation.
func (e *elements) typeIn(o *order) elem.Type {
	if e.mixed {
		return elem.Type(o.kind)
	}
	return e.typ
}

// kindOf is the reverse of typeIn.
func (e *elements) kindOf(typ elem.Type) uint64 {
	if e.mixed {
		return uint64(typ)
	}
	return 0
}

var errGarbled = errors.New("its request is garbled")

// cut takes the first order off a batch for some elements.
func (o *order) cut(batch []byte, e *elements) (rest []byte, err error) {
	if len(batch) < headerSize || len(batch)%word != 0 {
		return nil, errGarbled
	}
	le := binary.LittleEndian
	*o = order{action: action(batch[0]), op: elem.Op(batch[1]), slot: batch[2], at: le.Uint64(batch[word:]), size: le.Uint64(batch[2*word:])}
	rest = batch[headerSize:]
	if o.slot != 0 {
		if len(rest) == 0 || o.slot > shapeSlots || o.action >= addOne {
			return nil, errGarbled
		}
		o.skip, rest = le.Uint64(rest), rest[word:]
	}
	if batch[3] != 0 {
		if len(rest) == 0 {
			return nil, errGarbled
		}
		o.kind, rest = le.Uint64(rest), rest[word:]
	}
	var length uint64
	switch o.action {
	case write, merge, define:
		length = o.size
	case fetch:
		if o.op != keep {
			length = o.size
		}
	case addOne, swapOne:
		length = uint64(2 * padded(e.typeIn(o).Size()))
	case takeLock, tryLock, leaveLock, writeLong, read:
	default:
		return nil, errGarbled
	}
	if length > uint64(len(rest)) {
		return nil, errGarbled
	}
	o.operand, rest = rest[:length], rest[padded(int(length)):]
	if o.action >= writeLong && len(rest) > 0 {
		return nil, errGarbled
	}
	return rest, nil
}
