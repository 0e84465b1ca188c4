package panel

import "github.com/goclust/goclust/engine/internal/backend/dtype"

// These bring each codebook type to the one layout that Coding describes.

// eightSigns completes each seven signs.
var eightSigns = func() (all [128]byte) {
	for seven := range all {
		all[seven] = dtype.EighthSign(byte(seven))
	}
	return all
}()

// spreadSigns makes quads of 256 signs.
func spreadSigns(dst, src []byte) {
	for at := 0; at < 32; at += 8 {
		le.PutUint64(dst[at:], spreadBits(le.Uint64(src[at:])))
	}
}

// splitSigns takes apart 8 words, stride bytes apart, of four times seven signs
// and a scale. It writes the signs and then the scales.
func splitSigns(dst, src []byte, stride int) {
	var scales uint32
	for group := range 8 {
		word, signs := le.Uint32(src[group*stride:]), dst[4*group:][:4]
		signs[0], signs[1] = eightSigns[word&127], eightSigns[word>>7&127]
		signs[2], signs[3] = eightSigns[word>>14&127], eightSigns[word>>21&127]
		scales = scales>>4 | word&0xf0000000
	}
	spreadSigns(dst, dst)
	putNibbles(dst[32:], scales)
}

// putNibbles writes one word of nibbles as quads.
func putNibbles(dst []byte, nibbles uint32) {
	le.PutUint32(dst, uint32(spreadNibbles(uint64(nibbles))))
}

// widenTriples gives each of the four three-bit numbers in 12 bits a nibble.
func widenTriples(b uint16) uint32 { return uint32(b&7 | b<<1&0x70 | b<<2&0x700 | b<<3&0x7000) }

func rewriteIQ1S(dst, src []byte) {
	copy(dst, src[2:34])
	var scales uint32
	for pair := range 4 {
		a, b := le.Uint16(src[34+4*pair:]), le.Uint16(src[36+4*pair:])
		down := (uint32(a>>15) | uint32(b>>15)<<16) * 0x8888
		putNibbles(dst[32+4*pair:], widenTriples(a)|widenTriples(b)<<16|down)
		scales = scales>>8 | uint32(a>>12&7)<<24 | uint32(b>>12&7)<<28
	}
	putNibbles(dst[48:], scales)
	copy(dst[52:], src[:2])
}

func rewriteIQ1M(dst, src []byte) {
	copy(dst, src[:32])
	le.PutUint64(dst[32:], spreadNibbles(le.Uint64(src[32:])))
	le.PutUint64(dst[40:], spreadNibbles(le.Uint64(src[40:])))
	for at := 48; at < 56; at += 4 {
		putNibbles(dst[at:], widenTriples(le.Uint16(src[at:]))|widenTriples(le.Uint16(src[at+2:]))<<16)
	}
	le.PutUint16(dst[56:], dtype.IQ1MScale(src))
}

func rewriteIQ2XXS(dst, src []byte) {
	for group := range 8 {
		le.PutUint32(dst[4*group:], le.Uint32(src[2+8*group:]))
	}
	splitSigns(dst[32:], src[6:], 8)
	copy(dst[68:], src[:2])
}

func rewriteIQ2XS(dst, src []byte) {
	codes, low, signs := (*[64]byte)(src[2:]), (*[32]byte)(dst), (*[32]byte)(dst[36:])
	var high uint32
	for i := range 32 {
		low[i], signs[i] = codes[2*i], eightSigns[codes[2*i+1]>>1]
		high = high>>1 | uint32(codes[2*i+1])<<31
	}
	le.PutUint32(dst[32:], uint32(spreadBits(uint64(high))))
	spreadSigns(signs[:], signs[:])
	le.PutUint64(dst[68:], spreadNibbles(le.Uint64(src[66:])))
	copy(dst[76:], src[:2])
}

func rewriteIQ2S(dst, src []byte) {
	copy(dst, src[2:34])
	le.PutUint64(dst[32:], spreadPairs(le.Uint64(src[66:])))
	spreadSigns(dst[40:], src[34:])
	le.PutUint64(dst[72:], spreadNibbles(le.Uint64(src[74:])))
	copy(dst[80:], src[:2])
}

func rewriteIQ3XXS(dst, src []byte) {
	copy(dst, src[2:66])
	splitSigns(dst[64:], src[66:], 4)
	copy(dst[100:], src[:2])
}

func rewriteIQ3S(dst, src []byte) {
	copy(dst, src[2:66])
	le.PutUint64(dst[64:], spreadBits(le.Uint64(src[66:])))
	spreadSigns(dst[72:], src[74:])
	putNibbles(dst[104:], le.Uint32(src[106:]))
	copy(dst[108:], src[:2])
}
