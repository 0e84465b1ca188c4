package frame

import "unsafe"

// MaxBrief is the longest payload of a Brief.
const MaxBrief = 16

// Brief restates a very short Eager frame in less than a block. On shared memory it
// rides in the cache line that tells the receiver of the frame, who is spared
// fetching any other. It has no Source, which follows from the link and the group.
type Brief [7]uint64

// The first word has the length, the credits, and in its upper half the call's
// collective and the low bits of its number. To be taken for an earlier call, a
// frame would have to be 2^24 calls ahead of the one that is awaited from its sender.
const (
	briefLength = 0xff
	callShift   = 8 + lengthBits
)

func (c *Call) turnWord() uint32 { return uint32(c.Collective) | uint32(c.Seq)<<8 }

// Set restates the frame of h and payload, which is at most MaxBrief bytes.
func (b *Brief) Set(h *Header, payload []byte) {
	b[0] = uint64(len(payload)) | uint64(h.Credits)<<8 | uint64(h.Call.turnWord())<<callShift
	b[1], b[2], b[3], b[4] = h.Group, h.Call.elementWord(), h.Call.Count, h.Call.tagWord()
	copy(b.Payload(), payload)
}

// Matches reports whether the frame holds whole elements, and is of a group and a call.
func (b *Brief) Matches(group uint64, call *Call) bool {
	return uint32(b[0]>>callShift) == call.turnWord() && b[1] == group && b[2] == call.elementWord() && b[3] == call.Count &&
		b[4] == call.tagWord() && call.Type.Divides(b.length())
}

func (b *Brief) length() int { return min(int(b[0]&briefLength), MaxBrief) }

// Credits is Header.Credits.
func (b *Brief) Credits() int { return int(low(b[0]>>8, lengthBits)) }

// Payload returns the frame's, where it lies in b.
func (b *Brief) Payload() []byte { return (*[MaxBrief]byte)(unsafe.Pointer(&b[5]))[:b.length()] }

// FrameSize returns the bytes of the frame, with its header and padding.
func (b *Brief) FrameSize() int { return Block + Padded(b.length()) }
