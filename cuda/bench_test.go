//go:build gpu

package cuda_test

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/test/gputest"
)

// BenchmarkStaging feeds a link that takes no time, a frame at a time, in turns
// with one plain copy of the same bytes to or from pinned memory.
func BenchmarkStaging(b *testing.B) {
	const size, piece = 128 << 20, frame.MaxPayload
	d := gputest.Open(b, 0)
	v, err := cuda.Alloc[byte](d, size)
	check(b, err)
	span, far := elem.SpanOf(v), driver.Address(cuda.Pointer(v))
	loaded, _ := driver.Load()
	api := &driver.Bound{API: loaded, Context: driver.Context(d.Context())}
	var pinned unsafe.Pointer
	check(b, api.Do(func() driver.Result { return api.MemHostAlloc(&pinned, size, 0) }))
	defer func() { check(b, api.Do(func() driver.Result { return api.MemFreeHost(pinned) })) }()

	compare := func(name string, plain func() driver.Result, staged func() error) {
		b.Run(name, func(b *testing.B) {
			var percents, rates []float64
			for b.Loop() {
				start := time.Now()
				check(b, api.Do(plain, func() driver.Result { return api.StreamSynchronize(0) }))
				took := time.Since(start).Seconds()
				check(b, staged())
				percents, rates = append(percents, 100*took/(time.Since(start).Seconds()-took)), append(rates, size/took/1e9)
			}
			slices.Sort(percents)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Max(rates), "plain-GB/s")
			b.ReportMetric(percents[len(percents)/2], "median-%-of-plain")
			b.ReportMetric(percents[0], "least-%")
			b.ReportMetric(percents[len(percents)-1], "most-%")
		})
	}
	compare("send", func() driver.Result { return api.MemcpyDtoHAsync(pinned, far, size, 0) }, func() (err error) {
		source := span.GPU.Source(span.Bytes)
		defer source.Close()
		for at := 0; at < size && err == nil; at += piece {
			_, err = source.Fetch(at, piece)
		}
		return err
	})
	compare("receive", func() driver.Result { return api.MemcpyHtoDAsync(far, pinned, size, 0) }, func() error {
		sink := span.GPU.Sink(span.Bytes, elem.Fold{})
		for at := 0; at < size; at += piece {
			sink.Commit(at, len(sink.Room(piece)))
		}
		return sink.Close()
	})
}
