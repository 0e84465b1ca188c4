//go:build cluster

package window

import (
	"fmt"
	"testing"
)

func TestRandomPlacesAtEverySize(t *testing.T) {
	for size := 1; size <= 17; size++ {
		t.Run(fmt.Sprint(size), func(t *testing.T) { onEachSetup(t, size, placesAmong) })
	}
}
