// Package dtype names the encodings of model weights and decodes them. Its
// plain decoders are the reference that every fast kernel is held to.
package dtype

import "fmt"

// Type is an encoding of weights, numbered as in GGUF files.
type Type uint32

// The types that can be decoded.
//
//nolint:revive // these are the names that ggml and its users know
const (
	F32    Type = 0
	F16    Type = 1
	Q4_0   Type = 2
	Q4_1   Type = 3
	Q5_0   Type = 6
	Q5_1   Type = 7
	Q8_0   Type = 8
	Q2_K   Type = 10
	Q3_K   Type = 11
	Q4_K   Type = 12
	Q5_K   Type = 13
	Q6_K   Type = 14
	IQ4_NL Type = 20
	IQ4_XS Type = 23
	BF16   Type = 30
)

// format describes a type. One that has only a name is not supported.
type format struct {
	name           string
	weights, bytes int                               // of one block
	decode         func(dst []float32, block []byte) // one block
}

var formats = [...]format{
	F32:    {"F32", 1, 4, decodeF32},
	F16:    {"F16", 1, 2, decodeF16},
	BF16:   {"BF16", 1, 2, decodeBF16},
	Q4_0:   {"Q4_0", 32, 18, decodeQ4_0},
	Q4_1:   {"Q4_1", 32, 20, decodeQ4_1},
	Q5_0:   {"Q5_0", 32, 22, decodeQ5_0},
	Q5_1:   {"Q5_1", 32, 24, decodeQ5_1},
	Q8_0:   {"Q8_0", 32, 34, decodeQ8_0},
	IQ4_NL: {"IQ4_NL", 32, 18, decodeIQ4NL},
	Q2_K:   {"Q2_K", 256, 84, decodeQ2K},
	Q3_K:   {"Q3_K", 256, 110, decodeQ3K},
	Q4_K:   {"Q4_K", 256, 144, decodeQ4K},
	Q5_K:   {"Q5_K", 256, 176, decodeQ5K},
	Q6_K:   {"Q6_K", 256, 210, decodeQ6K},
	IQ4_XS: {"IQ4_XS", 256, 136, decodeIQ4XS},

	4: {name: "Q4_2"}, 5: {name: "Q4_3"}, 9: {name: "Q8_1"}, 15: {name: "Q8_K"},
	16: {name: "IQ2_XXS"}, 17: {name: "IQ2_XS"}, 18: {name: "IQ3_XXS"},
	19: {name: "IQ1_S"}, 21: {name: "IQ3_S"}, 22: {name: "IQ2_S"},
	24: {name: "I8"}, 25: {name: "I16"}, 26: {name: "I32"}, 27: {name: "I64"},
	28: {name: "F64"}, 29: {name: "IQ1_M"},
	31: {name: "Q4_0_4_4"}, 32: {name: "Q4_0_4_8"}, 33: {name: "Q4_0_8_8"},
	34: {name: "TQ1_0"}, 35: {name: "TQ2_0"},
	36: {name: "IQ4_NL_4_4"}, 37: {name: "IQ4_NL_4_8"}, 38: {name: "IQ4_NL_8_8"},
	39: {name: "MXFP4"}, 40: {name: "NVFP4"}, 41: {name: "Q1_0"},
}

// All returns the supported types, in the order of their numbers.
func All() []Type {
	var all []Type
	for t := range Type(len(formats)) {
		if t.Supported() {
			all = append(all, t)
		}
	}
	return all
}

func (t Type) format() format {
	if t >= Type(len(formats)) {
		return format{}
	}
	return formats[t]
}

// String returns ggml's name for the type, also for one that is not supported.
func (t Type) String() string {
	if name := t.format().name; name != "" {
		return name
	}
	return fmt.Sprintf("type %d", uint32(t))
}

// Supported reports whether [Decode] knows the type.
func (t Type) Supported() bool { return t.format().decode != nil }

// BlockSize returns the number of weights that are encoded together, or 0 for
// a type that is not supported.
func (t Type) BlockSize() int { return t.format().weights }

// BlockBytes returns the size of one block, or 0 for a type that is not
// supported.
func (t Type) BlockBytes() int { return t.format().bytes }

// RowBytes returns the size of cols weights, a whole number of blocks of a
// supported type.
func (t Type) RowBytes(cols int) int { return cols / t.BlockSize() * t.BlockBytes() }

// Decode fills dst, whose length is a whole number of blocks, with the weights
// at the start of src. It panics if the type is not supported or src is short.
func Decode(t Type, dst []float32, src []byte) {
	f := t.format()
	if f.decode == nil || len(dst)%f.weights != 0 || len(src) < t.RowBytes(len(dst)) {
		panic(fmt.Sprintf("dtype: cannot decode %d weights of %v from %d bytes", len(dst), t, len(src)))
	}
	for ; len(dst) > 0; dst, src = dst[f.weights:], src[f.bytes:] {
		f.decode(dst[:f.weights], src[:f.bytes])
	}
}
