package typemap

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// external32 is big-endian, with sizes of its own. Every platform is little-endian.

// Format is how a scalar is written.
type Format uint8

// The formats.
const (
	Signed          Format = iota // an integer, which may be shorter in external32
	Unsigned                      // likewise
	Plain                         // any other number that only changes its order of bytes
	Complex                       // two Plain numbers
	Extended                      // the x87's 80 bits in 16 bytes, and binary128 in external32
	ExtendedComplex               // two of those
)

// ExternalSize returns the size in external32 of so many packed bytes, which are a whole
// number of s. s may be nil.
func (s *Signature) ExternalSize(bytes int) int {
	if s == nil {
		return 0
	}
	return bytes / s.size * s.external
}

// Export fills external from packed. It fails for an integer that does not fit.
func (s *Signature) Export(external, packed []byte) error { return s.convert(external, packed, true) }

// Import fills packed from external.
func (s *Signature) Import(packed, external []byte) { _ = s.convert(external, packed, false) } // all values fit

func (s *Signature) convert(external, packed []byte, export bool) error {
	for len(packed) > 0 {
		if s.terms == nil {
			if err := s.convertValue(external[:s.external], packed[:s.size], export); err != nil {
				return err
			}
			external, packed = external[s.external:], packed[s.size:]
		}
		for _, t := range s.terms {
			if err := t.of.convert(external, packed[:t.size], export); err != nil {
				return err
			}
			external, packed = external[t.of.ExternalSize(t.size):], packed[t.size:]
		}
	}
	return nil
}

func (s *Signature) convertValue(external, native []byte, export bool) error {
	if len(external) < len(native) {
		return convertInteger(external, native, s.format == Signed, export)
	}
	dst, src, convert := native, external, reverse
	if export {
		dst, src = src, dst
	}
	if s.format == Extended || s.format == ExtendedComplex {
		convert = importExtended
		if export {
			convert = exportExtended
		}
	}
	if half := len(src) / 2; s.format == Complex || s.format == ExtendedComplex {
		convert(dst[:half], src[:half])
		dst, src = dst[half:], src[half:]
	}
	convert(dst, src)
	return nil
}

func reverse(dst, src []byte) {
	for i, b := range src {
		dst[len(src)-1-i] = b
	}
}

// convertInteger is for one that is shorter in external32.
func convertInteger(external, native []byte, signed, export bool) error {
	low, high := native[:len(external)], native[len(external):]
	if export {
		reverse(external, low)
	} else {
		reverse(low, external)
	}
	var sign byte
	if signed {
		sign = byte(int8(external[0]) >> 7)
	}
	for i := range high {
		if !export {
			high[i] = sign
		} else if high[i] != sign {
			return fmt.Errorf("a value of %d bytes does not fit the %d that its type has in external32", len(native), len(external))
		}
	}
	return nil
}

// Both formats have a sign and 15 bits of exponent. The x87 then has the leading bit and
// 63 of fraction, and binary128 has 112.
const (
	exponentMask = 1<<15 - 1
	leadingBit   = 1 << 63
)

func exportExtended(external, native []byte) {
	significand, top := binary.LittleEndian.Uint64(native), binary.LittleEndian.Uint16(native[8:])
	fraction := significand << 1
	binary.BigEndian.PutUint64(external, uint64(top)<<48|fraction>>16)
	binary.BigEndian.PutUint64(external[8:], fraction<<48)
}

// importExtended rounds to the nearest, and ties to even.
func importExtended(native, external []byte) {
	high, low := binary.BigEndian.Uint64(external), binary.BigEndian.Uint64(external[8:])
	top, fraction, dropped := uint16(high>>48), (high<<16|low>>48)>>1, low<<15
	if top&exponentMask == exponentMask {
		if dropped != 0 { // it stays a NaN
			fraction |= 1
		}
	} else if _, up := bits.Add64(dropped, leadingBit-1, fraction&1); up != 0 {
		fraction++
		top += uint16(fraction >> 63)
		fraction &^= leadingBit
	}
	if top&exponentMask != 0 {
		fraction |= leadingBit
	}
	binary.LittleEndian.PutUint64(native, fraction)
	binary.LittleEndian.PutUint64(native[8:], uint64(top))
}
