// Package frame is the format of the frames that ranks exchange on every link:
// a header of one block, then a payload padded to whole blocks.
package frame

import (
	"encoding/binary"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
)

const (
	// Version changes whenever two builds could misread each other: frames,
	// control notices, the schedule of a collective, or the engine's messages.
	Version = 9

	// Block is the unit of framing. Whole cache lines double the speed of bulk
	// copies, and no scalar ever straddles two blocks.
	Block = 64

	// MaxPayload bounds a frame, so that a long message holds up no other.
	MaxPayload = 1 << 20

	// MaxCredits is the most that a header can hand back.
	MaxCredits = 1<<lengthBits - 1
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

// The widths on the wire of the fields that are narrower there than in a Header.
const (
	lengthBits = 24 // also of Credits
	sizeBits   = 48
	serialBits = 56 // of ID and Call.Seq
)

func low(word uint64, bits int) uint64 { return word & (1<<bits - 1) }

// Encode writes the header into b.
func (h *Header) Encode(b *[Block]byte) {
	le := binary.LittleEndian
	le.PutUint64(b[0:], uint64(h.Kind)|uint64(h.Call.Collective)<<8|uint64(h.Credits)<<16|uint64(h.Length)<<(16+lengthBits))
	le.PutUint64(b[8:], h.Call.elementWord())
	le.PutUint64(b[16:], h.Group)
	// The unused top of each of these three is overwritten by what follows it.
	le.PutUint64(b[24:], h.ID)
	le.PutUint64(b[31:], h.Call.Seq)
	le.PutUint64(b[38:], h.Size)
	le.PutUint32(b[44:], h.Source)
	le.PutUint64(b[48:], h.Call.Count)
	le.PutUint64(b[56:], h.Call.tagWord())
}

// Decode reads the header from b, and refuses one that no rank would send.
func (h *Header) Decode(b *[Block]byte) error {
	le := binary.LittleEndian
	first, element := le.Uint64(b[0:]), le.Uint64(b[8:])
	*h = Header{
		Kind:    Kind(first),
		Credits: uint32(low(first>>16, lengthBits)),
		Length:  uint32(first >> (16 + lengthBits)),
		Source:  le.Uint32(b[44:]),
		Group:   le.Uint64(b[16:]),
		ID:      low(le.Uint64(b[24:]), serialBits),
		Size:    low(le.Uint64(b[38:]), sizeBits),
		Call: Call{
			Collective: Collective(first >> 8),
			Op:         elem.Op(element >> elem.TypeBits),
			Type:       elem.Type(low(element, elem.TypeBits)),
			Seq:        low(le.Uint64(b[31:]), serialBits),
			Count:      le.Uint64(b[48:]),
			Tag:        int32(le.Uint32(b[56:])),
			Digest:     le.Uint32(b[60:]),
		},
	}
	switch {
	case h.Kind < Eager || h.Kind > Quit:
		return fmt.Errorf("frame of unknown kind %d", h.Kind)
	case h.Call.Collective >= collectives || !h.Call.Type.Valid() || !h.Call.Op.ValidShared():
		return fmt.Errorf("frame of unknown call %x %x", b[1], b[8:16])
	case h.Length > MaxPayload:
		return fmt.Errorf("frame of %d bytes in a message of %d is too long", h.Length, h.Size)
	case !h.Call.Type.Divides(int(h.Size)) && h.Call.Collective != MapWindow: // whose Type is the window's, and not the message's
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
