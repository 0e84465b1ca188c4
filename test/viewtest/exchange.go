package viewtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// Place puts a copy of an array in some memory, and returns a way to read it back.
type Place[T any] func(values []T) (array ranks.View, read func() []T)

// OnHost is the Place for the host's memory.
func OnHost[T any](values []T) (ranks.View, func() []T) {
	values = slices.Clone(values)
	return ranks.ViewOf(values), func() []T { return values }
}

// Values returns count values that depend on a seed. T must have no floats or padding.
func Values[T any](seed uint64, count int) []T {
	values := make([]T, count)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(elem.SpanOf(ranks.ViewOf(values)).Bytes)
	return values
}

// Exchange has each rank send each count of elements to another, from one random
// View into another, in a random way. It checks the receiver's whole array.
func Exchange[T comparable](ctx context.Context, c *ranks.Comm, place Place[T], seed uint64, counts ...int) error {
	shared, own := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, uint64(c.Rank()+1)))
	for _, count := range counts {
		distance, values := (1+shared.IntN(max(c.Size()-1, 1)))%c.Size(), shared.Uint64()
		to, from := (c.Rank()+distance)%c.Size(), (c.Rank()+c.Size()-distance)%c.Size()
		src, dst := Random(own, count), Random(own, count+own.IntN(2)*own.IntN(9))

		sent, want := Values[T](own.Uint64(), src.Array), Values[T](own.Uint64(), dst.Array)
		Scatter(src, sent, Values[T](values+uint64(c.Rank()), count))
		srcArray, _ := place(sent)
		dstArray, read := place(want)
		Scatter(dst, want, Values[T](values+uint64(from), count))

		way := own.IntN(len(ways))
		status, err := ways[way](ctx, c, to, src.Of(srcArray), from, dst.Of(dstArray))
		if err == nil && (status.Count != count || status.Source != from) {
			err = fmt.Errorf("the status is %+v", status)
		} else if err == nil && !slices.Equal(read(), want) {
			err = errors.New("the array is wrong")
		}
		if err != nil {
			return fmt.Errorf("seed %d, way %d: %d %T from rank %d into %s: %w", seed, way, count, *new(T), from, dst.Name, err)
		}
	}
	return nil
}

// ways each send and receive, and cannot deadlock whichever the other ranks use.
var ways = []func(ctx context.Context, c *ranks.Comm, to int, src ranks.View, from int, dst ranks.View) (ranks.Status, error){
	func(ctx context.Context, c *ranks.Comm, to int, src ranks.View, from int, dst ranks.View) (ranks.Status, error) {
		return ranks.SendRecv(ctx, c, to, 0, src, from, 0, dst)
	},
	func(ctx context.Context, c *ranks.Comm, to int, src ranks.View, from int, dst ranks.View) (ranks.Status, error) {
		receive := ranks.StartRecv(c, from, 0, dst)
		if err := ranks.Send(ctx, c, to, 0, src); err != nil {
			return ranks.Status{}, err
		}
		return receive.Wait(ctx)
	},
	func(ctx context.Context, c *ranks.Comm, to int, src ranks.View, from int, dst ranks.View) (ranks.Status, error) {
		send := ranks.StartSendSync(c, to, 0, src)
		status, err := ranks.Recv(ctx, c, from, 0, dst)
		_, sendErr := send.Wait(ctx)
		return status, errors.Join(err, sendErr)
	},
	func(ctx context.Context, c *ranks.Comm, to int, src ranks.View, from int, dst ranks.View) (ranks.Status, error) {
		send := ranks.StartSend(c, to, 0, src)
		probed, err := ranks.Probe(ctx, c, from, ranks.AnyTag) // so the message comes before its receive
		if err == nil {
			_, err = ranks.Recv(ctx, c, probed.Source, probed.Tag, dst)
		}
		_, sendErr := send.Wait(ctx)
		return probed, errors.Join(err, sendErr)
	},
}
