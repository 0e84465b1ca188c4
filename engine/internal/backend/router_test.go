package backend

import (
	"math"
	"testing"

	"github.com/goclust/goclust/engine/internal/interval"
)

func TestRouting(t *testing.T) {
	// These have the sigmoids 0.9, 0.1, 0.5, 0.75, 0.2 and 0.25.
	odds := []float64{9, 1.0 / 9, 1, 3, 0.25, 1.0 / 3}
	sigmoid := Routing{Active: 2, Score: SigmoidScore}
	for name, c := range map[string]struct {
		Routing
		bias []float32
		want [6]float64
	}{
		"sigmoid": {Routing: sigmoid, want: [6]float64{0: 0.9, 3: 0.75}},
		"a bias":  {sigmoid, []float32{0, 0, 0, 0, 0.6, 0}, [6]float64{0: 0.9, 4: 0.2}},
		"groups": {
			Routing: Routing{Active: 2, Score: SigmoidScore, Groups: 3, ActiveGroups: 1, Normalise: true, Factor: 2.5},
			bias:    make([]float32, 6),
			want:    [6]float64{2: 1, 3: 1.5},
		},
		"softplus":         {Routing: Routing{Active: 1, Score: SqrtSoftplusScore}, want: [6]float64{0: math.Sqrt(math.Log(10))}},
		"a biased softmax": {Routing{Active: 2, Normalise: true}, []float32{-1, 0, 0, 0, 0, 0}, [6]float64{2: 0.25, 3: 0.75}},
	} {
		logits := HostRows{Data: make([]float32, Stride(len(odds))), N: 1, Width: len(odds)}
		for e, x := range odds {
			logits.Data[e] = float32(math.Log(x))
		}
		for e, visits := range new(Router).Route(&Mixture{Held: interval.Range{Hi: len(odds)}, Routing: c.Routing, ChoiceBias: c.bias}, logits) {
			if (len(visits) > 0) != (c.want[e] > 0) || len(visits) > 0 && math.Abs(float64(visits[0].Weight)-c.want[e]) > 1e-6 {
				t.Errorf("%s: expert %d has %v, want %g", name, e, visits, c.want[e])
			}
		}
	}
}
