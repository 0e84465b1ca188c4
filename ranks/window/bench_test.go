package window_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/ranks/window"
)

// BenchmarkMapped times the library's own work, on a part that no one else uses.
// "goclust bench comm" times calls between ranks.
func BenchmarkMapped(b *testing.B) {
	benchmarkMapped[int64](b, make([]int64, 1), make([]int64, 4096))
	benchmarkMapped[float32](b, make([]float32, 1), make([]float32, 4096))
}

func benchmarkMapped[T ranks.Element, B ranks.Buffer](b *testing.B, one, many B) {
	rankstest.Run(b, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		w, err := window.New[T](ctx, c, 4096)
		if err != nil {
			return err
		}
		for _, bench := range []struct {
			name string
			call func() error
		}{
			{"Put", func() error { return window.Put(ctx, w, 0, 1, one) }},
			{"Get", func() error { return window.Get(ctx, w, 0, 1, one) }},
			{"StartGet", func() error { return window.StartGet(ctx, w, 0, 1, one) }},
			{"Flush", func() error { return w.Flush(ctx, 0) }},
			{"Accumulate", func() error { return window.Accumulate(ctx, w, 0, 1, one, ranks.Sum) }},
			{"Accumulate4096", func() error { return window.Accumulate(ctx, w, 0, 0, many, ranks.Sum) }},
			{"FetchAdd", func() error { return second(window.FetchAdd(ctx, w, 0, 1, 1)) }},
			{"CompareAndSwap", func() error { return second(window.CompareAndSwap(ctx, w, 0, 5, 0, 0)) }},
		} {
			b.Run(fmt.Sprintf("%T/%s", T(0), bench.name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() && err == nil {
					err = bench.call()
				}
			})
		}
		return errors.Join(err, w.Close(ctx))
	})
}

func second[T any](_ T, err error) error { return err }
