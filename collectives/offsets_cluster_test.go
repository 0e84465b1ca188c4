//go:build cluster

package collectives_test

import "testing"

func TestPatternsAtEverySizeOnEveryLink(t *testing.T) {
	for size := 1; size <= 17; size++ {
		onEachLink(t, []int{size}, tryPatterns(4, 1, 30))
	}
	onEachLink(t, []int{2, 5}, tryPatterns(5, 3000, 22_000))
}
