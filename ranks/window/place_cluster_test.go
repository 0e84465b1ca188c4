//go:build cluster

package window

import (
	"fmt"
	"testing"
)

func TestRandomPlacesAtEverySize(t *testing.T) {
	for size := 1; size <= 17; size++ {
		for _, s := range []setup{oneHost, overTCP, overMux, lending} {
			t.Run(fmt.Sprint(size, " ", s.name), func(t *testing.T) { s.run(t, size, placesAmong) })
		}
	}
}
