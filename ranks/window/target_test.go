package window

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/ranks"
)

func encode(orders ...order) []byte {
	batch := make([]byte, 0, batchSize)
	for _, o := range orders {
		batch = o.appendTo(batch)
	}
	return slices.Clip(batch)
}

// shaped returns a batch that defines runs of bytes as the first shape, and then has o use it.
func shaped(count, length, stride int, o order) []byte {
	chosen, _ := layout.Repeat(layout.Selection{End: length}, count, stride)
	encoding := chosen.Layout.Append(nil)
	o.slot = 1
	return encode(order{action: define, slot: 1, size: uint64(len(encoding)), operand: encoding}, o)
}

// refused holds what a part of 4 float32 must refuse, by the words of the error.
var refused = map[string][][]byte{
	"lie outside": {
		encode(order{action: write, at: 12, size: 8, operand: make([]byte, 8)}),
		encode(order{action: merge, op: elem.Sum, at: 16, size: 4, operand: make([]byte, 4)}),
		encode(order{action: writeLong, size: 20}),
		shaped(2, 4, 16, order{action: write, size: 8, operand: make([]byte, 8)}),
		shaped(2, 4, 8, order{action: read, at: 8, size: 8}),
		encode(order{action: read, at: 1<<64 - 4, size: 8}),
		encode(order{action: read, at: 4, size: 1<<64 - 4}),
		encode(order{action: addOne, at: 16, operand: make([]byte, 16)}),
		encode(order{action: swapOne, at: 16, operand: make([]byte, 16)}),
	},
	"not whole float32": {encode(order{action: addOne, at: 6, operand: make([]byte, 16)}), encode(order{action: read, size: 3})},
	"does not apply":    {encode(order{action: merge, op: elem.Xor}), encode(order{action: merge, op: 200})},
	"runs of its shape": {shaped(4, 2, 4, order{action: merge, op: elem.Sum, size: 8, operand: make([]byte, 8)})},
	"do not fit a shape": {
		shaped(2, 4, 8, order{action: read, size: 4}),
		shaped(2, 4, 8, order{action: merge, op: elem.Sum, skip: 8, size: 4, operand: make([]byte, 4)}),
	},
	"damaged":      {encode(order{action: define, slot: 1, size: 1, operand: []byte{9}})},
	"window.Allow": {encode(order{action: merge, op: allowedOp, kind: 21 << 20})},
	"take a Mean":  {encode(order{action: merge, op: elem.Mean})},
	"garbled": {
		encode(order{action: read, slot: 2}), encode(order{action: read, slot: shapeSlots + 1}),
		{1}, encode(order{action: 99}), encode(order{action: write, size: 4}), encode(order{action: addOne}),
		encode(order{action: read}, order{action: read}), encode(order{action: takeLock, size: 3}), encode(order{action: fetch, op: keep}),
	},
}

func TestTargetRefusesWhatNoOriginWouldSend(t *testing.T) {
	overTCP.run(t, 2, func(ctx context.Context, c *ranks.Comm) (err error) {
		try := func(batch, data []byte, words ...string) {
			w, newErr := New[float32](ctx, c, 4)
			err = errors.Join(err, newErr)
			if newErr != nil {
				return
			}
			if c.Rank() == 1 { // a failure of these shows below
				_, _ = w.core.group.Do(ctx, transfer(true, 0, batchTag, elem.Span{Bytes: batch}), transfer(true, 0, dataTag, elem.Span{Bytes: data}))
			}
			<-w.core.group.Failed()
			err = errors.Join(err, equal("Local", w.Local(), "[0 0 0 0]"), expect(w.Close(ctx), ranks.ErrRevoked, words...))
		}
		for _, words := range slices.Sorted(maps.Keys(refused)) {
			for _, batch := range refused[words] {
				try(batch, nil, "refused rank 1", words)
			}
		}
		try(encode(order{action: writeLong, size: 16}), slices.Repeat([]byte{1}, 20), "rank 1", "room for 16")
		return err
	})
}

func FuzzExecute(f *testing.F) {
	for _, batches := range refused {
		for _, batch := range batches {
			f.Add(batch, uint8(elem.Float32))
		}
	}
	f.Add(encode(order{action: merge, op: elem.Max, at: 1, size: 3, operand: []byte{1, 2, 3}}, order{action: addOne, at: 15, operand: make([]byte, 16)}), uint8(0))
	f.Add(shaped(3, 3, 9, order{action: merge, op: elem.Xor, at: 3, skip: 3, size: 6, operand: []byte("gopher")}), uint8(elem.Types))
	f.Add(shaped(2, 16, 32, order{action: write, size: 32, operand: slices.Repeat([]byte{1}, 32)}), uint8(elem.Types+1))
	f.Add(encode(order{action: takeLock, size: uint64(exclusive)}, order{action: leaveLock, size: uint64(exclusive)}, order{action: fetch, op: keep, size: 8}), uint8(elem.Float64))
	f.Add(shaped(4, 3, 9, order{action: fetch, op: elem.Max, kind: uint64(elem.Float32), at: 1, size: 12, operand: []byte("twelve bytes")}), uint8(elem.Types+4))
	f.Add(encode(order{action: swapOne, kind: uint64(elem.Int64), at: 39, operand: make([]byte, 16)}), uint8(elem.Types+4))
	var kinds []elements
	for typ := range elem.Types {
		kinds = append(kinds, elements{typ: typ})
	}
	for _, of := range []func() (elements, error){elementsOf[[3]byte], elementsOf[ranks.Located[int8]], elementsOf[complex64], elementsOf[bool], elementsOf[Mixed]} {
		kind, err := of()
		if err != nil {
			f.Fatal(err)
		}
		kinds = append(kinds, kind)
	}
	f.Fuzz(func(t *testing.T, batch []byte, kind uint8) {
		const size = 48
		around := make([]byte, 3*size)
		part := around[size : 2*size : 2*size]
		target := target{elements: kinds[int(kind)%len(kinds)], shapes: make([]*receivedShapes, 1), reply: func(int, int32, []byte) {}}
		target.memory, target.queue = part, make(queue, queueWords(1))
		if !target.integers() || kind >= 128 {
			target.lock = new(lock)
		}
		next, _, _ := target.execute(0, batch)
		if elem.Overlap(next.Buf.Bytes, around[:size]) || elem.Overlap(next.Buf.Bytes, around[2*size:]) {
			t.Error("a transfer reaches outside the part")
		}
		clear(part)
		if slices.Max(around) != 0 {
			t.Errorf("wrote outside the part: %v", around)
		}
	})
}
