package trace

import (
	"math/rand"
	"slices"
	"testing"
	"testing/quick"
)

func unpack(p Packed) (events []Event, whole bool) {
	whole = p.Each(func(e *Event) bool {
		events = append(events, *e)
		return true
	})
	return events, whole
}

func TestEventsSurvivePacking(t *testing.T) {
	if err := quick.Check(func(events []Event) bool {
		for i := range events {
			e := &events[i]
			e.Role %= Named + 1
			if e.Role != Named {
				e.Args = Args{}
			}
		}
		packed := Pack(nil, events)
		got, whole := unpack(packed)
		_, wholeIfCut := unpack(packed[:max(len(packed)-1, 0)])
		return whole && slices.Equal(got, events) && wholeIfCut == (len(events) == 0)
	}, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func FuzzPacked(f *testing.F) {
	f.Add([]byte(Pack(nil, []Event{{Start: 1, End: 2, Kinds: Sends}, {Role: Named, Args: Args{Keys: [MaxArgs]int32{1}}}})))
	f.Fuzz(func(t *testing.T, data []byte) {
		events, _ := unpack(data)
		if again, whole := unpack(Pack(nil, events)); !whole || !slices.Equal(again, events) {
			t.Errorf("%+v come back as %+v", events, again)
		}
	})
}
