//go:build cluster

package collectives_test

import "testing"

// The lengths lie at and just past each at which an algorithm or protocol changes.
func TestThresholdsMatchSerialReference(t *testing.T) {
	var lengths []int
	for _, kib := range []int{8, 32, 128, 256, 512, 1024, 2048} {
		lengths = append(lengths, kib<<10, kib<<10+1)
	}
	onEachLink(t, []int{2, 3}, tryAll(6, lengths...))
}

func TestDisagreementOnEveryLink(t *testing.T) {
	for _, d := range disagreements() {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			onEachLink(t, []int{3}, d.run)
		})
	}
}

func TestStartFormsAtEverySize(t *testing.T) {
	for _, n := range everySize {
		for i, s := range []setup{setups[0], setups[1], setups[3]} { // each link
			s.run(t, n, tryAllAtOnce(uint64(20+i), []int{1, 300, 9_001, 20_001}[(n+i)%4]))
		}
	}
}

func TestLongStartFormsOnEveryLink(t *testing.T) {
	onEachLink(t, []int{2}, tryAllAtOnce(12, 3<<20+24))
}
