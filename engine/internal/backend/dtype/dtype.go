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
	F32     Type = 0
	F16     Type = 1
	Q4_0    Type = 2
	Q4_1    Type = 3
	Q5_0    Type = 6
	Q5_1    Type = 7
	Q8_0    Type = 8
	Q2_K    Type = 10
	Q3_K    Type = 11
	Q4_K    Type = 12
	Q5_K    Type = 13
	Q6_K    Type = 14
	IQ2_XXS Type = 16
	IQ2_XS  Type = 17
	IQ3_XXS Type = 18
	IQ1_S   Type = 19
	IQ4_NL  Type = 20
	IQ3_S   Type = 21
	IQ2_S   Type = 22
	IQ4_XS  Type = 23
	IQ1_M   Type = 29
	BF16    Type = 30
	TQ1_0   Type = 34
	TQ2_0   Type = 35
	MXFP4   Type = 39
	NVFP4   Type = 40
	Q1_0    Type = 41
	Q2_0    Type = 42

	// FP8 is not one of ggml's. It joins the E4M3 floats of a safetensors file to
	// their scales.
	FP8 Type = 1 << 16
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

	IQ1_S:   {"IQ1_S", 256, 50, decodeIQ1S},
	IQ1_M:   {"IQ1_M", 256, 56, decodeIQ1M},
	IQ2_XXS: {"IQ2_XXS", 256, 66, decodeIQ2XXS},
	IQ2_XS:  {"IQ2_XS", 256, 74, decodeIQ2XS},
	IQ2_S:   {"IQ2_S", 256, 82, decodeIQ2S},
	IQ3_XXS: {"IQ3_XXS", 256, 98, decodeIQ3XXS},
	IQ3_S:   {"IQ3_S", 256, 110, decodeIQ3S},

	TQ1_0: {"TQ1_0", 256, 54, decodeTQ1_0},
	TQ2_0: {"TQ2_0", 256, 66, decodeTQ2_0},
	Q1_0:  {"Q1_0", 128, 18, decodeQ1_0},
	Q2_0:  {"Q2_0", 64, 18, decodeQ2_0},
	MXFP4: {"MXFP4", 32, 17, decodeMXFP4},
	NVFP4: {"NVFP4", 64, 36, decodeNVFP4},

	4: {name: "Q4_2"}, 5: {name: "Q4_3"}, 9: {name: "Q8_1"}, 15: {name: "Q8_K"},
	24: {name: "I8"}, 25: {name: "I16"}, 26: {name: "I32"}, 27: {name: "I64"}, 28: {name: "F64"},
	31: {name: "Q4_0_4_4"}, 32: {name: "Q4_0_4_8"}, 33: {name: "Q4_0_8_8"},
	36: {name: "IQ4_NL_4_4"}, 37: {name: "IQ4_NL_4_8"}, 38: {name: "IQ4_NL_8_8"},
}

// All returns the supported types, in the order of their numbers.
func All() []Type {
	var all []Type
	for t := range Type(len(formats)) {
		if t.Supported() {
			all = append(all, t)
		}
	}
	return append(all, FP8)
}

// InGGUF reports whether the type is supported, and one that a GGUF file may hold.
func (t Type) InGGUF() bool { return t != FP8 && t.Supported() }

func (t Type) format() format {
	if t == FP8 {
		return format{"FP8", 64, 68, decodeFP8}
	}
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
