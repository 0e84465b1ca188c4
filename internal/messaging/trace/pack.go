package trace

import "encoding/binary"

// Packed is a list of events in about 20 bytes each, which takes a tenth of gob's time to
// write and to read. Each is a row of signed varints, most of them differences from the last.
type Packed []byte

// numbers are the fields of an Event. All but spans end before the last two for each Arg.
type numbers [callNumbers + 2*MaxArgs]int64

const callNumbers = 13

func (e *Event) toNumbers(n *numbers) {
	flags := int64(e.Role) | int64(e.Kinds)<<4
	if e.Nested {
		flags |= 4
	}
	if e.Counted {
		flags |= 8
	}
	*(*[callNumbers]int64)(n[:]) = [...]int64{
		flags, e.Start, e.End - e.Start, e.Bytes, int64(e.Group), int64(e.Goroutine), int64(e.Site),
		int64(e.To.Peer), int64(e.To.Tag), int64(e.To.Seq), int64(e.From.Peer), int64(e.From.Tag), int64(e.From.Seq),
	}
	if e.Role == Named {
		for i := range MaxArgs {
			n[callNumbers+2*i], n[callNumbers+2*i+1] = int64(e.Args.Keys[i]), e.Args.Values[i]
		}
	}
}

func (e *Event) fromNumbers(n *numbers) {
	*e = Event{
		Role: Role(n[0] & 3), Nested: n[0]&4 != 0, Counted: n[0]&8 != 0, Kinds: Kinds(n[0] >> 4),
		Start: n[1], End: n[1] + n[2], Bytes: n[3], Group: uint64(n[4]), Goroutine: uint64(n[5]), Site: int32(n[6]),
		To: Leg{int32(n[7]), int32(n[8]), uint32(n[9])}, From: Leg{int32(n[10]), int32(n[11]), uint32(n[12])},
	}
	if e.Role == Named {
		for i := range MaxArgs {
			e.Args.Keys[i], e.Args.Values[i] = int32(n[callNumbers+2*i]), n[callNumbers+2*i+1]
		}
	}
}

// used returns how many of n an event has, by its first.
func (n *numbers) used() int {
	if Role(n[0]&3) == Named {
		return len(n)
	}
	return callNumbers
}

// Pack returns events in the memory of reuse.
func Pack(reuse Packed, events []Event) Packed {
	p := reuse[:0]
	var last, next numbers
	for i := range events {
		events[i].toNumbers(&next)
		for j, number := range next[:next.used()] {
			p = binary.AppendVarint(p, number-last[j])
			last[j] = number
		}
	}
	return p
}

// Each calls take with each event, which is valid until it returns. It reports whether
// all were whole, and taken.
func (p Packed) Each(take func(*Event) bool) bool {
	var n numbers
	var e Event
	for len(p) > 0 {
		for j := 0; j < n.used(); j++ { //nolint:intrange // the first number decides
			difference, size := binary.Varint(p)
			if size <= 0 {
				return false
			}
			n[j], p = n[j]+difference, p[size:]
		}
		e.fromNumbers(&n)
		if !take(&e) {
			return false
		}
	}
	return true
}
