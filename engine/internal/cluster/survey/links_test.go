package survey

import (
	"math"
	"testing"
)

func TestALinkIsGaugedThroughItsShaper(t *testing.T) {
	const latency = 50e-6
	for _, link := range []struct {
		rate           float64
		burst, longest int
	}{
		{12.5e6, 1600, 2 * probeBytes},
		{12.5e6, 120 << 10, 2 * probeBytes},
		{125e6, 1600, 2 * probeBytes},
		{125e6, 64 << 10, 2 * probeBytes},
		{125e6, 128 << 10, 2 * probeBytes},
		{125e6, 256 << 10, longProbeBytes},
		{1250e6, 1600, longProbeBytes},
	} {
		longest := 0
		got, err := gauge(true, func(bytes int) (float64, error) {
			longest = max(longest, bytes)
			return latency + float64(max(0, bytes-link.burst))/link.rate, nil
		})
		if err != nil || got.Latency != latency || math.Abs(got.PerByte*link.rate-1) > 0.1 || longest != link.longest {
			t.Errorf("%+v: %+v and %v, from probes of up to %d bytes", link, got, err, longest)
		}
	}
}
