//go:build soak

package test

import (
	"fmt"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// A seed has 30 rounds, so this takes a tenth of them.
func TestSoakOfAGroupOfProcesses(t *testing.T) {
	seeds := need.SoakSeeds(t)
	for _, seed := range seeds[:(len(seeds)+9)/10] {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { churnProcesses(t, uint64(seed)) })
	}
}
