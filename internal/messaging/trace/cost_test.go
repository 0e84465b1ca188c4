package trace

import "testing"

// This is all that tracing adds to a call, once its events are being dropped.
func BenchmarkCall(b *testing.B) {
	r := NewRecorder(1)
	r.credit = 0
	s := r.Scope(0, []int{0})
	call := func() { defer s.Collective(8).End() }
	for b.Loop() {
		call()
	}
}

func BenchmarkCycles(b *testing.B) {
	chooseCounter()
	for b.Loop() {
		cycles()
	}
}
