//go:build soak

package engine

import (
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// A seed has 40 rounds, so this takes a fifth of them.
func TestSoakOfChurn(t *testing.T) {
	seeds := need.SoakSeeds(t)
	churnWith(t, seeds[:(len(seeds)+4)/5])
}
