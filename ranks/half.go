package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// Float16 holds the bits of an IEEE 754 half-precision number.
type Float16 uint16

// NewFloat16 rounds f to the nearest Float16, ties to even.
func NewFloat16(f float32) Float16 { return Float16(elem.ToFloat16(f)) }

// Float32 returns h exactly.
func (h Float16) Float32() float32 { return elem.FromFloat16(uint16(h)) }

// BFloat16 holds the upper 16 bits of a float32.
type BFloat16 uint16

// NewBFloat16 rounds f to the nearest BFloat16, ties to even.
func NewBFloat16(f float32) BFloat16 { return BFloat16(elem.ToBFloat16(f)) }

// Float32 returns h exactly.
func (h BFloat16) Float32() float32 { return elem.FromBFloat16(uint16(h)) }
