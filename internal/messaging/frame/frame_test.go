package frame

import (
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
)

func sample() Header {
	return Header{
		Kind: Offer, Credits: 1, Source: 2, Group: 3 << 40, ID: 4 << 40, Size: 5 << 40,
		Call: Call{Seq: 6 << 40, Count: 7 << 40, Tag: 8, Digest: 9, Collective: AllReduce, Op: elem.Max, Type: elem.Float64},
	}
}

func TestHeaderRoundTrip(t *testing.T) {
	var block [Block]byte
	want, got := sample(), Header{}
	want.Encode(&block)
	if err := got.Decode(&block); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestHeaderHoldsTheWidestFields(t *testing.T) {
	typ, err := elem.TypeOf[[elem.MaxSize]byte]()
	if err != nil {
		t.Fatal(err)
	}
	op := elem.NewOp(elem.UserOp{Name: "any", Ordered: true}).Shared()
	want := Header{
		Kind: Data, Credits: MaxCredits, Length: MaxPayload, Source: 1<<32 - 1, Group: 1<<64 - 1, ID: 1<<56 - 1, Size: 1<<48 - elem.MaxSize,
		Call: Call{Seq: 1<<56 - 1, Count: 1<<64 - 1, Tag: -1, Digest: 1<<32 - 1, Collective: collectives - 1, Op: op, Type: typ},
	}
	var block [Block]byte
	var got Header
	want.Encode(&block)
	if err := got.Decode(&block); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, spoil := range map[string]func(*Header){
		"no kind":               func(h *Header) { h.Kind = 0 },
		"unknown kind":          func(h *Header) { h.Kind = Quit + 1 },
		"unknown collective":    func(h *Header) { h.Call.Collective = collectives },
		"unknown type":          func(h *Header) { h.Call.Type = elem.Mixed },
		"unknown op":            func(h *Header) { h.Call.Op = elem.MaxLoc + 1 },
		"part of a record":      func(h *Header) { h.Call.Type, _ = elem.TypeOf[[3]float64]() },
		"part of an element":    func(h *Header) { h.Size++ },
		"offer with payload":    func(h *Header) { h.Length = 8 },
		"part of eager message": func(h *Header) { h.Kind, h.Length = Eager, 8 },
		"empty data":            func(h *Header) { h.Kind = Data },
		"long data":             func(h *Header) { h.Kind, h.Length = Data, MaxPayload+1 },
	} {
		var block [Block]byte
		h := sample()
		spoil(&h)
		h.Encode(&block)
		if h.Decode(&block) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	var seed [Block]byte
	h := sample()
	h.Encode(&seed)
	f.Add(seed[:])
	f.Add([]byte("GET / HTTP/1.1\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var in, out [Block]byte
		var h Header
		copy(in[:], data)
		if h.Decode(&in) != nil {
			return
		}
		h.Encode(&out)
		if out != in || h.Length > MaxPayload || h.Call.String() == "" {
			t.Fatalf("accepted %x as %+v", in, h)
		}
	})
}
