package gguf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/format/modelfile/modelfiletest"
	"github.com/goclust/goclust/internal/testkit/need"
)

func sample() gguftest.File {
	return gguftest.File{
		Metadata: map[string]any{
			"u8": uint8(200), "i8": int8(-3), "u16": uint16(60000), "i16": int16(-300),
			"u32": uint32(math.MaxUint32), "i32": int32(-70000), "u64": uint64(1 << 40), "i64": int64(-1 << 40),
			"f32": float32(0.5), "f64": 0.1, "flag": true, "text": "héllo",
			"words": []string{"a", "", "\xff▁"}, "ints": []int32{-1, 2}, "floats": []float32{1.5, -2}, "flags": []bool{true},
		},
		Tensors: []gguftest.Tensor{
			{Name: "vector", Type: dtype.F32, Shape: []int{3}, Data: []byte("twelve bytes")},
			{Name: "matrix", Type: dtype.Q8_0, Shape: []int{32, 16}, Data: bytes.Repeat([]byte("0123456789abcdef"), 34)},
		},
	}
}

func mustOpen(t testing.TB, path string) *File {
	t.Helper()
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func check[T any](t *testing.T, getter func(string) (T, error), key string, want T) {
	t.Helper()
	if got, err := getter(key); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, %v; want %v", key, got, err, want)
	}
}

func contents(t *testing.T, f *File) []gguftest.Tensor {
	t.Helper()
	var all []gguftest.Tensor
	for _, tensor := range f.Tensors {
		data, err := io.ReadAll(tensor.Data)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, gguftest.Tensor{Name: tensor.Name, Type: tensor.Type, Shape: tensor.Shape, Data: data})
	}
	return all
}

func TestReadsWhatWasWritten(t *testing.T) {
	for version, alignment := range map[uint32]uint32{2: 32, 3: 256} {
		want := sample()
		long := strings.Repeat("longer than the buffer ", 10000)
		want.Version, want.Metadata["general.alignment"], want.Metadata["long"] = version, alignment, long
		f := mustOpen(t, gguftest.Write(t, want))
		for key, value := range map[string]int64{
			"u8": 200, "i8": -3, "u16": 60000, "i16": -300, "u32": math.MaxUint32, "i32": -70000, "u64": 1 << 40, "i64": -1 << 40,
		} {
			check(t, f.Int, key, value)
			check(t, f.Float, key, float64(value))
		}
		check(t, f.Float, "f32", 0.5)
		check(t, f.Float, "f64", 0.1)
		check(t, f.Bool, "flag", true)
		check(t, f.String, "text", "héllo")
		check(t, f.String, "long", long)
		check(t, f.Strings, "words", []string{"a", "", "\xff▁"})
		check(t, f.Ints, "ints", []int64{-1, 2})
		check(t, f.Floats, "floats", []float32{1.5, -2})
		if got := contents(t, f); !reflect.DeepEqual(got, want.Tensors) {
			t.Errorf("version %d: the tensors are %v", version, got)
		}
	}
}

func TestAbsentAndMistypedKeysDiffer(t *testing.T) {
	f := mustOpen(t, gguftest.Write(t, sample()))
	if _, err := f.Int("absent"); !errors.Is(err, ErrNoKey) || f.Has("absent") || !f.Has("text") {
		t.Errorf("an absent key gave %v", err)
	}
	if got, err := Optional(f.Int, "absent", 7); got != 7 || err != nil {
		t.Errorf("the fallback is %d, %v", got, err)
	}
	_, err := Optional(f.Int, "text", 7)
	modelfiletest.WantError(t, err, "text", "not an integer")
}

func TestAnUnsupportedTypeIsListedWithoutData(t *testing.T) {
	file := sample()
	file.Tensors[0].Type = 15
	if got := mustOpen(t, gguftest.Write(t, file)).Tensors[0]; got.Type.String() != "Q8_K" || got.Data != nil {
		t.Errorf("got %+v", got)
	}
}

func TestATypeOfOurOwnIsRefused(t *testing.T) {
	file := sample()
	file.Tensors[0].Type = dtype.FP8
	_, err := Open(gguftest.Write(t, file))
	modelfiletest.WantError(t, err, "type 65536, which GGUF does not define")
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := sample().Bytes()
	for size := range whole {
		_, err := parse(bytes.NewReader(whole[:size]), int64(size))
		modelfiletest.WantError(t, err, "truncated")
	}
}

// A lie overwrites the sample, some bytes past the end of a marker.
type lie struct {
	marker string
	skip   int
	value  any
	want   string
}

var lies = map[string]lie{
	"magic":            {"", 0, []byte("RIFF"), "not a GGUF file"},
	"GGML":             {"", 0, []byte("tjgg"), "before GGUF"},
	"zip":              {"", 0, []byte("PK\x03\x04"), "PyTorch"},
	"version 1":        {"GGUF", 0, uint32(1), "version 1"},
	"big-endian":       {"GGUF", 0, uint32(3 << 24), "big-endian"},
	"tensor count":     {"GGUF", 4, uint64(1 << 60), "tensors, and the limit"},
	"key count":        {"GGUF", 12, uint64(math.MaxUint64), "metadata keys, and the limit"},
	"key length":       {"GGUF", 20, uint64(1 << 30), "bytes in a name"},
	"repeated key":     {"u1", -2, []byte("i16"), `"i16" comes twice`},
	"value type":       {"text", 0, uint32(13), "unknown type 13"},
	"string length":    {"text", 4, uint64(1 << 31), "over the limit of 64 MiB"},
	"negative length":  {"text", 4, uint64(math.MaxUint64), "truncated or damaged"},
	"array length":     {"words", 8, uint64(1 << 28), "array elements"},
	"nested array":     {"ints", 4, uint32(9), "holds arrays"},
	"dimensions":       {"matrix", 0, uint32(1 << 31), "dimensions"},
	"shape overflow":   {"matrix", 4, []uint64{1 << 32, 1 << 32}, "2^40"},
	"shape past end":   {"matrix", 4, []uint64{1 << 20, 1 << 20}, "truncated"},
	"partial block":    {"matrix", 4, uint64(33), "not whole Q8_0 blocks"},
	"offset overflow":  {"matrix", 24, uint64(math.MaxInt64 - 31), "bytes before a tensor"},
	"unaligned offset": {"matrix", 24, uint64(33), "not aligned"},
	"overlap":          {"matrix", 24, uint64(0), "overlap"},
	"repeated tensor":  {"matrix", -6, []byte("vector"), `"vector" comes twice`},
}

func (l lie) apply(t testing.TB) []byte {
	file := sample().Bytes()
	at := bytes.Index(file, []byte(l.marker)) + len(l.marker) + l.skip
	if _, err := binary.Encode(file[at:], binary.LittleEndian, l.value); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestLiesAreRefusedCheaply(t *testing.T) {
	for name, l := range lies {
		t.Run(name, func(t *testing.T) {
			path := modelfiletest.Write(t, t.TempDir(), "model.gguf", l.apply(t))
			// In a file as large as a real model, its size alone is no bound.
			if err := os.Truncate(path, 4<<30); err != nil {
				t.Fatal(err)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Open(path)
			runtime.ReadMemStats(&after)
			modelfiletest.WantError(t, err, path, l.want)
			if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
				t.Errorf("it allocated %d bytes", used)
			}
		})
	}
}

func TestZeroAlignmentIsRefused(t *testing.T) {
	file := sample()
	file.Metadata["general.alignment"] = uint32(0)
	_, err := Open(gguftest.Write(t, file))
	modelfiletest.WantError(t, err, "general.alignment is 0")
}

const largeVocabulary = "data/vocab/ggml-vocab-qwen2.gguf"

func TestALargeVocabularyTakesFewAllocations(t *testing.T) {
	path := need.Shared(t, largeVocabulary)
	f := mustOpen(t, path)
	tokens, err := f.Strings("tokenizer.ggml.tokens")
	if err != nil || len(tokens) != 151646 || slices.Index(tokens, "<|im_end|>") != 151645 || len(f.Tensors) != 0 {
		t.Errorf("%d tokens and %d tensors, %v", len(tokens), len(f.Tensors), err)
	}
	if n := testing.AllocsPerRun(1, func() { mustOpen(t, path) }); n > 1000 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkOpenLargeVocabulary(b *testing.B) {
	path := need.Shared(b, largeVocabulary)
	for b.Loop() {
		f, err := Open(path)
		if err != nil {
			b.Fatal(err)
		}
		f.Close()
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample().Bytes())
	for _, l := range lies {
		f.Add(l.apply(f))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parse(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			modelfiletest.WantError(t, err)
			return
		}
		left := int64(len(data))
		for _, tensor := range file.Tensors {
			if tensor.Data == nil {
				continue
			}
			n, err := io.Copy(io.Discard, tensor.Data)
			left -= n
			if err != nil || n != tensor.Data.Size() || left < 0 {
				t.Fatalf("tensor %q gave %d of %d bytes, leaving %d: %v", tensor.Name, n, tensor.Data.Size(), left, err)
			}
		}
	})
}
