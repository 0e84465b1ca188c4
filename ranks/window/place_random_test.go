package window

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
)

// chooser is a Place or a View.
type chooser[C any] interface {
	Slice(start, end int) C
	Strided(count, length, stride int) C
	Indexed(indices []int) C
	Blocks(offsets, lengths []int) C
	Patch(shape, start, size []int) C
}

// choice is one call of a chooser.
type choice struct {
	method  string
	a, b, c []int
}

func apply[C chooser[C]](from C, choices []choice) C {
	for _, c := range choices {
		switch c.method {
		case "Slice":
			from = from.Slice(c.a[0], c.a[1])
		case "Strided":
			from = from.Strided(c.a[0], c.a[1], c.a[2])
		case "Indexed":
			from = from.Indexed(c.a)
		case "Blocks":
			from = from.Blocks(c.a, c.b)
		case "Patch":
			from = from.Patch(c.a, c.b, c.c)
		}
	}
	return from
}

// indices is the serial reference: a chooser that lists its elements.
type indices []int

func upTo(n int) indices {
	all := make(indices, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func (s indices) Slice(start, end int) indices { return s[start:end] }

func (s indices) Strided(count, length, stride int) (chosen indices) {
	for i := range count {
		chosen = append(chosen, s[i*stride:][:length]...)
	}
	return chosen
}

func (s indices) Indexed(at []int) (chosen indices) {
	for _, i := range at {
		chosen = append(chosen, s[i])
	}
	return chosen
}

func (s indices) Blocks(offsets, lengths []int) (chosen indices) {
	for i, offset := range offsets {
		chosen = append(chosen, s[offset:][:lengths[i]]...)
	}
	return chosen
}

func (s indices) Patch(shape, start, size []int) indices {
	return s[start[0]*shape[1]+start[1]:].Strided(size[0], size[1], shape[1])
}

// randomChoice chooses among n elements, which are not none.
func randomChoice(random *rand.Rand, n int, repeats bool) choice {
	run := func(n int) (start, length int) {
		length = 1 + random.IntN(n)
		return random.IntN(n - length + 1), length
	}
	switch random.IntN(5) {
	case 0:
		start, length := run(n)
		return choice{method: "Slice", a: []int{start, start + length}}
	case 1:
		length := 1 + random.IntN(min(n, 1<<random.IntN(7)))
		stride := length + random.IntN(4)
		if repeats {
			stride = 1 + random.IntN(stride)
		}
		return choice{method: "Strided", a: []int{min((n-length)/stride+1, n/length), length, stride}}
	case 2:
		at := random.Perm(n)[:1+random.IntN(n)]
		for i := 0; repeats && i < len(at); i += 3 {
			at[i] = at[random.IntN(len(at))]
		}
		return choice{method: "Indexed", a: at}
	case 3:
		c, room := choice{method: "Blocks"}, min(n, 1+random.IntN(20))
		for _, block := range random.Perm(n / room) {
			start, length := run(room)
			c.a, c.b = append(c.a, block*room+start), append(c.b, length)
		}
		return c
	}
	columns := 1 + random.IntN(min(n, 60))
	for n%columns != 0 {
		columns--
	}
	top, rows := run(n / columns)
	left, width := run(columns)
	return choice{"Patch", []int{n / columns, columns}, []int{top, left}, []int{rows, width}}
}

// step is one call of one rank.
type step struct {
	target        int
	place, buffer []choice
	there, here   indices
}

func randomStep(random *rand.Rand, target, length int, repeats bool) step {
	s := step{target: target, there: upTo(length)}
	for range random.IntN(3) {
		s.place = append(s.place, randomChoice(random, len(s.there), repeats))
		s.there = apply(s.there, s.place[len(s.place)-1:])
	}
	n := len(s.there)
	s.buffer = []choice{
		{method: "Slice", a: []int{1, n + 1}},
		{method: "Strided", a: []int{n, 1, 2}},
		{method: "Indexed", a: random.Perm(2 * n)[:n]},
		{method: "Blocks", a: []int{n, 0}, b: []int{n - n/2, n / 2}},
	}[random.IntN(4):][:1]
	s.here = apply(upTo(2*n), s.buffer)
	return s
}

// placeTest has every rank make random calls on Places. Each rank works out all
// ranks' calls, and so what every part must hold.
type placeTest[T comparable] struct {
	value func(int) T
	op    ranks.Op
	apply func(a, b T) T

	// hold returns a buffer with some values, and a way to read it back.
	hold func([]T) (ranks.View, func() []T)
}

func onHostMemory[T any](values []T) (ranks.View, func() []T) {
	return ranks.ViewOf(values), func() []T { return values }
}

// The elements of the first are less than a word, and those of the second straddle frames.
var (
	numberPlaces = placeTest[int32]{
		value: func(n int) int32 { return int32(n) },
		op:    ranks.Sum,
		apply: func(a, b int32) int32 { return a + b },
		hold:  onHostMemory[int32],
	}
	recordPlaces = placeTest[[3]int32]{
		value: func(n int) [3]int32 { return [3]int32{int32(n), int32(-n), int32(n % 7)} },
		op:    ranks.Max,
		apply: func(a, b [3]int32) [3]int32 { return [3]int32{max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])} },
		hold:  onHostMemory[[3]int32],
	}
)

func (p placeTest[T]) run(ctx context.Context, c *ranks.Comm, seed uint64, length, rounds int) error {
	return using(ctx, c, length+c.Rank(), func(w *Window[T]) error { return p.runOn(ctx, c, w, w.Local, seed, rounds) })
}

func (p placeTest[T]) runOn(ctx context.Context, c *ranks.Comm, w *Window[T], local func() []T, seed uint64, rounds int) error {
	random, model := rand.New(rand.NewPCG(seed, 0)), make([][]T, c.Size())
	for rank := range model {
		model[rank] = make([]T, w.Len(rank))
	}
	for round := range rounds {
		call := []string{"PutTo", "AccumulateTo", "GetFrom", "StartGetFrom"}[round%4]
		shift, check := random.IntN(c.Size()), func() error { return nil }
		for origin := range c.Size() {
			target := (origin + shift) % c.Size()
			if call != "PutTo" {
				target = (shift + random.IntN(3)) % c.Size()
			}
			s := randomStep(random, target, w.Len(target), call != "PutTo")
			buffer, first := make([]T, 2*len(s.here)), random.IntN(1<<20)
			for i := range buffer {
				buffer[i] = p.value(first + i)
			}
			before := slices.Clone(buffer)
			p.serially(call, &s, model[target], buffer)
			if origin == c.Rank() {
				check = p.call(ctx, w, call, &s, before, buffer)
			}
		}
		err := errors.Join(w.Fence(ctx), check())
		if !slices.Equal(local(), model[c.Rank()]) {
			err = errors.Join(err, errors.New("the part is wrong"))
		}
		if err = errors.Join(err, w.Fence(ctx)); err != nil {
			return fmt.Errorf("seed %d, round %d, %s: %w", seed, round, call, err)
		}
	}
	return nil
}

func (p placeTest[T]) serially(call string, s *step, part, buffer []T) {
	for i, there := range s.there {
		switch here := s.here[i]; call {
		case "PutTo":
			part[there] = buffer[here]
		case "AccumulateTo":
			part[there] = p.apply(part[there], buffer[here])
		default:
			buffer[here] = part[there]
		}
	}
}

// call makes a step's, and returns the check of it that is due after a Fence.
func (p placeTest[T]) call(ctx context.Context, w *Window[T], call string, s *step, before, after []T) func() error {
	whole, read := p.hold(before)
	place, view := apply(w.Part(s.target), s.place), apply(whole, s.buffer)
	var err error
	switch call {
	case "PutTo":
		err = PutTo(ctx, place, view)
	case "AccumulateTo":
		err = AccumulateTo(ctx, place, view, p.op)
	case "GetFrom":
		err = GetFrom(ctx, place, view)
	case "StartGetFrom":
		err = StartGetFrom(ctx, place, view)
	}
	return func() error {
		if err == nil && !slices.Equal(read(), after) {
			return errors.New("the buffer is wrong")
		}
		return err
	}
}

// placesAmong has long parts only among few ranks, each of which repeats all the others' work.
func placesAmong(ctx context.Context, c *ranks.Comm) error {
	seed, length, rounds := uint64(c.Size()), 60, 4
	if c.Size() <= 3 {
		length, rounds = 12_000, 16
	}
	return errors.Join(numberPlaces.run(ctx, c, seed, length, rounds), recordPlaces.run(ctx, c, seed+100, length/2, rounds))
}

func TestRandomPlacesAgreeWithASerialArray(t *testing.T) {
	for _, size := range []int{1, 2, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) { onEachSetup(t, size, placesAmong) })
	}
}
