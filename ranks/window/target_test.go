package window

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

func encode(orders ...order) []byte {
	batch := make([]byte, 0, batchSize)
	for _, o := range orders {
		batch = o.appendTo(batch)
	}
	return slices.Clip(batch)
}

// refused holds what a part of 4 float32 must refuse, by the words of the error.
var refused = map[string][][]byte{
	"lie outside": {
		encode(order{action: write, at: 12, size: 8, operand: make([]byte, 8)}),
		encode(order{action: merge, op: elem.Sum, at: 16, size: 4, operand: make([]byte, 4)}),
		encode(order{action: writeLong, size: 20}),
		encode(order{action: read, at: 1<<64 - 4, size: 8}),
		encode(order{action: read, at: 4, size: 1<<64 - 4}),
		encode(order{action: addOne, at: 16, operand: make([]byte, 16)}),
		encode(order{action: swapOne, at: 16, operand: make([]byte, 16)}),
	},
	"not whole float32": {encode(order{action: addOne, at: 6, operand: make([]byte, 16)}), encode(order{action: read, size: 3})},
	"does not apply":    {encode(order{action: merge, op: elem.Xor}), encode(order{action: merge, op: 200})},
	"garbled": {
		{1}, encode(order{action: 99}), encode(order{action: write, size: 4}), encode(order{action: addOne}),
		encode(order{action: read}, order{action: read}),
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
				_, _ = w.core.group.Do(ctx, transfer(true, 0, batchTag, batch), transfer(true, 0, dataTag, data))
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
	f.Fuzz(func(t *testing.T, batch []byte, typ uint8) {
		const size = 40
		around := make([]byte, 3*size)
		part := around[size : 2*size : 2*size]
		target := target{typ: elem.Type(typ) % elem.Types, found: make([][]byte, 1)}
		target.memory = part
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
