package frame

import (
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
)

func TestABriefMatchesOnlyItsOwnCall(t *testing.T) {
	h := Header{Group: 9, Credits: MaxCredits, Call: Call{Seq: 1, Count: 2, Tag: -1, Digest: 4, Collective: Reduce, Op: elem.Max, Type: elem.Int32}}
	var b Brief
	b.Set(&h, []byte("12345678"))
	if !b.Matches(9, &h.Call) || b.Matches(8, &h.Call) || b.Credits() != MaxCredits || string(b.Payload()) != "12345678" {
		t.Fatalf("%+v became %x", h, b)
	}
	for field, change := range []func(*Call){
		func(c *Call) { c.Seq++ }, func(c *Call) { c.Count++ }, func(c *Call) { c.Tag++ }, func(c *Call) { c.Digest++ },
		func(c *Call) { c.Collective++ }, func(c *Call) { c.Op++ }, func(c *Call) { c.Type++ },
	} {
		var other Call
		other.Set(&h.Call)
		if other != h.Call {
			t.Fatalf("Set made %+v of %+v", other, h.Call)
		}
		change(&other)
		if b.Matches(9, &other) {
			t.Errorf("field %d is not compared", field)
		}
	}
	b.Set(&h, []byte("123"))
	if b.Matches(9, &h.Call) {
		t.Error("part of an element matches")
	}
	b[0] |= briefLength
	if len(b.Payload()) > MaxBrief {
		t.Error("a wild length leaves the brief")
	}
}
