package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// kinds are sorts of data, made 4 bytes at a time, with the method that suits
// each and the least ratio that it must reach.
var kinds = map[string]struct {
	word   func(*rand.Rand) uint32
	method Method
	ratio  float64
}{
	"random":  {(*rand.Rand).Uint32, Raw, 0},
	"float32": {gaussian, Planes, 1.17},
	"bf16":    {func(r *rand.Rand) uint32 { return gaussian(r)>>16 | gaussian(r)&^0xffff }, Planes, 1.45},
	"counts":  {func(r *rand.Rand) uint32 { return r.Uint32N(1000) }, Planes, 3},
	"zeros":   {func(*rand.Rand) uint32 { return 0 }, Planes, 1000},
	"sparse": {func(r *rand.Rand) uint32 {
		if r.IntN(10) > 0 {
			return 0
		}
		return gaussian(r)
	}, Repeats, 4},
}

func gaussian(r *rand.Rand) uint32 { return math.Float32bits(float32(r.NormFloat64())) }

func generate(kind string, size int) (record []byte) {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	for len(record) < size {
		record = binary.LittleEndian.AppendUint32(record, kinds[kind].word(random))
	}
	return record
}

func pack(m Method, record []byte) []byte {
	packed := make([]byte, Bound(len(record)))
	return packed[:Encode(m, packed, record)]
}

func TestEveryMethodRestoresEveryKind(t *testing.T) {
	for kind := range kinds {
		for _, size := range []int{frame.Block, MinRecord, MinRecord + frame.Block, MaxRecord - frame.Block, MaxRecord} {
			for _, m := range []Method{Planes, Repeats} {
				want, got := generate(kind, size), make([]byte, size)
				if err := Decode(m, got, pack(m, want)); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%d bytes of %s by method %d came back wrong (%v)", size, kind, m, err)
				}
			}
		}
	}
}

func TestSampleChoosesWell(t *testing.T) {
	for kind, want := range kinds {
		record := generate(kind, MaxRecord)
		if m := Choose(record, true); m != want.method {
			t.Errorf("%s: chose method %d, want %d", kind, m, want.method)
		} else if m != Raw && float64(len(pack(m, record))) > MaxRecord/want.ratio {
			t.Errorf("%s: %d bytes became %d, want a ratio of %v", kind, MaxRecord, len(pack(m, record)), want.ratio)
		}
	}
}

func TestPlanesHoldEveryEighthByte(t *testing.T) {
	record := generate("random", 5*frame.Block)
	planes := make([]byte, len(record))
	split(planes, record)
	for i, b := range record {
		if planes[i%planeCount*len(record)/planeCount+i/planeCount] != b {
			t.Fatalf("byte %d is not in its place", i)
		}
	}
}

func TestWrongStatedLengthIsRefused(t *testing.T) {
	for kind, m := range map[string]Method{"bf16": Planes, "sparse": Repeats} {
		packed := pack(m, generate(kind, 2*MinRecord))
		for _, stated := range []int{0, MinRecord, 2*MinRecord - frame.Block, 2*MinRecord - 1, 2*MinRecord + frame.Block, 2 * MaxRecord} {
			memory := make([]byte, 3*MaxRecord)
			if err := Decode(m, memory[:stated], packed); err == nil || len(bytes.Trim(memory[stated:], "\x00")) > 0 {
				t.Errorf("%s stated as %d bytes: got %v, or a write beyond them", kind, stated, err)
			}
		}
	}
}

// Any bytes survive a round trip, and none make Decode write beyond its record.
func FuzzDecode(f *testing.F) {
	for kind := range kinds {
		for _, m := range []Method{Planes, Repeats} {
			f.Add(byte(m), uint8(32), pack(m, generate(kind, 32*frame.Block)))
		}
	}
	f.Fuzz(func(t *testing.T, method, blocks uint8, input []byte) {
		stated := int(blocks) * frame.Block
		memory := make([]byte, stated+frame.Block)
		_ = Decode(Method(method), memory[:stated], input)
		if len(bytes.Trim(memory[stated:], "\x00")) > 0 {
			t.Fatal("it wrote beyond the record")
		}
		if want := input[:min(len(input)&^(frame.Block-1), MaxRecord)]; len(want) > 0 {
			m, got := Planes+Method(method&1), make([]byte, len(want))
			if err := Decode(m, got, pack(m, want)); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("method %d changed it (%v)", m, err)
			}
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	for _, kind := range []string{"random", "float32", "bf16", "sparse"} {
		record, m := generate(kind, MaxRecord), kinds[kind].method
		run := func(name string, f func()) {
			b.Run(kind+"/"+name, func(b *testing.B) {
				b.SetBytes(MaxRecord)
				b.ReportAllocs()
				for b.Loop() {
					f()
				}
			})
		}
		run("choose", func() { Choose(record, true) })
		if m == Raw {
			continue
		}
		packed, out := pack(m, record), make([]byte, Bound(MaxRecord))
		b.Logf("%s shrinks %.2f times", kind, MaxRecord/float64(len(packed)))
		run("encode", func() { Encode(m, out, record) })
		run("decode", func() { _ = Decode(m, out[:MaxRecord], packed) })
	}
}
