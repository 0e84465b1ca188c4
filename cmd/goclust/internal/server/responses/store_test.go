package responses

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheStoreHoldsNoMoreThanItsLimit(t *testing.T) {
	const limit = 20_000
	random, s := rand.New(rand.NewPCG(1, 2)), newStore(limit)
	var made []*record
	for i := range 2000 {
		c := conversation{input: []json.RawMessage{encode(strings.Repeat("a", random.IntN(1000)))}}
		// One that was dropped stands for a response that ends long after its request came.
		if i > 0 && random.IntN(3) > 0 {
			c.previous = made[i-1-random.IntN(min(i, 30))]
		}
		r := c.record("key", fmt.Sprint("resp", i), object{}, []object{{"id": fmt.Sprint("item", i)}})
		made = append(made, r)
		s.add(r)
		s.find("key", made[random.IntN(i+1)].id)

		reachable, bytes, own := map[*record]bool{}, 0, 0
		for _, held := range s.byID {
			for ; held != nil && !reachable[held]; held = held.previous {
				reachable[held] = true
				bytes += held.bytes
			}
		}
		for turn := r; turn != nil; turn = turn.previous {
			own += turn.bytes
		}
		if kept := s.byID[r.id] != nil; bytes != s.bytes || bytes > limit || kept != (own <= limit) {
			t.Fatalf("after %d, %d bytes are held and %d counted; keeping the last, of %d, is %v", i, bytes, s.bytes, own, kept)
		}
	}
}
