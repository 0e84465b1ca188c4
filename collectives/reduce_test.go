package collectives_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// Random bits include NaNs with payloads, whose sum depends on operand order.
func TestSameBitsOnEveryRankAndRun(t *testing.T) {
	onEachLink(t, []int{2, 6}, func(ctx context.Context, c *ranks.Comm) error {
		random := rand.New(rand.NewPCG(3, uint64(c.Rank())))
		for _, count := range []int{1001, 5001, 140_001} {
			src := make([]float32, count)
			for i := range src {
				src[i] = float32(random.NormFloat64())
				if i%8 == 0 {
					src[i] = math.Float32frombits(random.Uint32() | 0x7f800000)
				}
			}
			var first []uint32
			for range 2 {
				dst, bits := make([]float32, count), make([]uint32, count)
				if err := collectives.AllReduce(ctx, c, dst, src, ranks.Sum); err != nil {
					return err
				}
				for i, x := range dst {
					bits[i] = math.Float32bits(x)
				}
				if first == nil {
					first = append(first, bits...)
					if err := collectives.Broadcast(ctx, c, first, 0); err != nil {
						return err
					}
				}
				if err := same(bits, first); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func TestIntsAreInt64sToOtherRanks(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		signed, unsigned := []int{-1 << 40, 5}, []uint{1 << 63, 5}
		if c.Rank() == 1 {
			wide, wideUnsigned := []int64{3, 4}, []uint64{3, 4}
			return errors.Join(collectives.AllReduce(ctx, c, wide, wide, ranks.Min), collectives.AllReduce(ctx, c, wideUnsigned, wideUnsigned, ranks.Min))
		}
		err := errors.Join(collectives.AllReduce(ctx, c, signed, signed, ranks.Min), collectives.AllReduce(ctx, c, unsigned, unsigned, ranks.Min))
		if !slices.Equal(signed, []int{-1 << 40, 4}) || !slices.Equal(unsigned, []uint{3, 4}) {
			t.Errorf("the least are %v and %v", signed, unsigned)
		}
		return err
	})
}
