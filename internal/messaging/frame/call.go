package frame

import "github.com/goclust/goclust/internal/messaging/elem"

// Call is what the sender of a frame was asked to do. The members of a group
// agree on a collective exactly if their Calls are equal.
type Call struct {
	Seq    uint64 // counts the group's collectives from 1
	Count  uint64 // of elements
	Tag    int32  // a message's tag, or a collective's root
	Digest uint32 // of the counts of a V form

	Collective Collective
	Op         elem.Op // its Shared part
	Type       elem.Type
}

// Set is *c = *from, a field at a time. Wider loads would wait for the stores that
// have just made from.
func (c *Call) Set(from *Call) {
	c.Seq, c.Count, c.Tag, c.Digest = from.Seq, from.Count, from.Tag, from.Digest
	c.Collective, c.Op, c.Type = from.Collective, from.Op, from.Type
}

func (c *Call) elementWord() uint64 { return uint64(c.Type) | uint64(c.Op)<<elem.TypeBits }

func (c *Call) tagWord() uint64 { return uint64(uint32(c.Tag)) | uint64(c.Digest)<<32 }
