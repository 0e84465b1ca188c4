// Package frame is the format of the frames that ranks exchange on every link:
// a header of one block, then a payload padded to whole blocks.
package frame

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/goclust/goclust/internal/messaging/elem"
)

const (
	// Version changes whenever two builds could misread each other: frames,
	// control notices, the schedule of a collective, or the engine's messages.
	Version = 8

	// Block is the unit of framing. Whole cache lines double the speed of bulk
	// copies, and no element ever straddles two blocks.
	Block = 64

	// MaxPayload bounds a frame, so that a long message holds up no other.
	MaxPayload = 1 << 20
)

// Kind says what a frame is for.
type Kind uint8

// A message travels as one Eager frame if it is short and the sender has
// credit. Otherwise it takes an Offer, an Accept and then Data frames.
const (
	Eager  Kind = iota + 1
	Offer       // announces message ID, of Size bytes
	Accept      // asks for Size bytes of message ID: all of them, or none
	Data        // the next part of message ID
	Lent        // the same, as a ticket for a GPU's memory; an Accept of the rest answers it
	Credit      // carries nothing but Credits
	Probe       // names the collective in which the sender waits

	// On the rdma link. A place is an address in Call.Count and a key in Call.Digest.
	Target // is an Accept that names a place for the message
	Placed // answers it: Size bytes are there, all or none, and no more will come that way
	Ask    // asks for the memory that the receiver shares in Group
	Grant  // answers with its place and Size, or 0
	Quit   // gives it up
)

// Header is the first block of a frame.
type Header struct {
	Kind    Kind
	Credits uint32 // eager bytes handed back to the frame's receiver
	Length  uint32 // of this frame's payload, before padding
	Source  uint32 // the sender's rank in Group
	Group   uint64
	ID      uint64 // of a transfer, among those of its sender
	Size    uint64 // of the whole message, in bytes
	Call    Call
}

// Padded rounds a payload's length up to whole blocks.
func Padded(n int) int { return (n + Block - 1) &^ (Block - 1) }

// Encode writes the header into b.
func (h *Header) Encode(b *[Block]byte) {
	le := binary.LittleEndian
	b[0], b[1], b[2], b[3] = byte(h.Kind), byte(h.Call.Collective), byte(h.Call.Op), byte(h.Call.Type)
	le.PutUint32(b[4:], h.Credits)
	le.PutUint32(b[8:], h.Length)
	le.PutUint32(b[12:], h.Source)
	le.PutUint64(b[16:], h.Group)
	le.PutUint64(b[24:], h.ID)
	le.PutUint64(b[32:], h.Size)
	le.PutUint64(b[40:], h.Call.Seq)
	le.PutUint64(b[48:], h.Call.Count)
	le.PutUint32(b[56:], uint32(h.Call.Tag))
	le.PutUint32(b[60:], h.Call.Digest)
}

// Decode reads the header from b, and refuses one that no rank would send.
func (h *Header) Decode(b *[Block]byte) error {
	le := binary.LittleEndian
	*h = Header{
		Kind:    Kind(b[0]),
		Credits: le.Uint32(b[4:]),
		Length:  le.Uint32(b[8:]),
		Source:  le.Uint32(b[12:]),
		Group:   le.Uint64(b[16:]),
		ID:      le.Uint64(b[24:]),
		Size:    le.Uint64(b[32:]),
		Call: Call{
			Collective: Collective(b[1]),
			Op:         elem.Op(b[2]),
			Type:       elem.Type(b[3]),
			Seq:        le.Uint64(b[40:]),
			Count:      le.Uint64(b[48:]),
			Tag:        int32(le.Uint32(b[56:])),
			Digest:     le.Uint32(b[60:]),
		},
	}
	switch {
	case h.Kind < Eager || h.Kind > Quit:
		return fmt.Errorf("frame of unknown kind %d", h.Kind)
	case h.Call.Collective >= collectives || !h.Call.Type.Valid() || h.Call.Op > elem.Xor:
		return fmt.Errorf("frame of unknown call %x", b[1:4])
	case h.Length > MaxPayload || h.Size > math.MaxInt:
		return fmt.Errorf("frame of %d bytes in a message of %d is too long", h.Length, h.Size)
	case h.Size&uint64(h.Call.Type.Size()-1) != 0:
		return fmt.Errorf("message of %d bytes is not whole %v values", h.Size, h.Call.Type)
	case !h.lengthSuitsKind():
		return fmt.Errorf("frame of kind %d cannot carry %d bytes", h.Kind, h.Length)
	}
	return nil
}

func (h *Header) lengthSuitsKind() bool {
	switch h.Kind {
	case Eager:
		return uint64(h.Length) == h.Size
	case Data:
		return h.Length > 0
	case Lent:
		return h.Length > 0 && h.Length <= 4*Block
	default:
		return h.Length == 0
	}
}
