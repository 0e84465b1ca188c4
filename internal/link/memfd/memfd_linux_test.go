package memfd

import (
	"errors"
	"testing"
)

func create(t *testing.T, size int) *Region {
	r, err := Create(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func TestMemoryOutlivesItsCreator(t *testing.T) {
	created := create(t, 5000)
	opened, err := Open(created.Ticket())
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	created.Withdraw()
	created.Bytes[4999] = 7
	if err := created.Close(); err != nil || len(opened.Bytes) != 5000 || opened.Bytes[4999] != 7 {
		t.Errorf("%d bytes are not shared (%v)", len(opened.Bytes), err)
	}
}

func TestTicketOpensNothingElse(t *testing.T) {
	first := create(t, 64)
	stale := first.Ticket()
	first.Withdraw()
	longer := create(t, 64).Ticket() // with the same descriptor as stale
	longer[8]++
	for name, ticket := range map[string]Ticket{"withdrawn": stale, "wrong size": longer, "zero": {}} {
		if _, err := Open(ticket); !errors.Is(err, ErrCannotShare) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDomainIsSteady(t *testing.T) {
	if a, b := Domain(), Domain(); a == "" || a != b {
		t.Errorf("got %q and %q", a, b)
	}
}
