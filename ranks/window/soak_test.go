//go:build soak

package window

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
)

// TestSoak runs a job of twelve processes for each seed.
func TestSoak(t *testing.T) {
	for _, seed := range need.SoakSeeds(t) {
		l := []setup{oneHost, overTCP, {name: "three hosts", perHost: 4}}[seed%3]
		if !t.Run(fmt.Sprint(seed, " ", l.name), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a job that takes this long has hung
			defer cancel()
			awaitSuccess(t, l.start(ctx, t, 12, strconv.Itoa(seed)))
		}) {
			return
		}
	}
}
