package transport

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/transport/internal/codec"
	"github.com/goclust/goclust/transport/internal/pieces"
)

// tape is a Conn that reads back what was written to it.
type tape struct{ bytes []byte }

func (c *tape) Write(bufs [][]byte) (int, error) {
	c.bytes = append(c.bytes, slices.Concat(bufs...)...)
	return pieces.Len(bufs), nil
}

func (c *tape) Peek(int) ([]byte, error)      { return c.bytes[:wholeBlocks(len(c.bytes))], nil }
func (c *tape) Discard(n int)                 { c.bytes = c.bytes[n:] }
func (c *tape) Read(p []byte) (int, error)    { return readByPeek(c, p) }
func (c *tape) Watch(bool) (int, int16, bool) { return -1, 0, len(c.bytes) > 0 }
func (*tape) Close() error                    { return nil }

func compressed(below link.Conn) link.Conn {
	return &compressedConn{Conn: below, policy: compressionPolicy{always: true}, dictionary: true}
}

// record returns what a layer makes of data.
func record(layer func(link.Conn) link.Conn, data []byte) []byte {
	below := new(tape)
	for c := layer(below); len(data) > 0; {
		n, _ := c.Write([][]byte{data})
		data = data[n:]
	}
	return below.bytes
}

// replay returns what a layer reads from a stream, up to its first error.
func replay(layer func(link.Conn) link.Conn, stream []byte) (data []byte, err error) {
	for c := layer(&tape{stream}); ; {
		arrived, err := c.Peek(frame.Block)
		if len(arrived) == 0 {
			return data, err
		}
		data = append(data, arrived...)
		c.Discard(len(arrived))
	}
}

func TestCompressionIsSetUpWhereItMayPay(t *testing.T) {
	type setup struct{ compressed, padded, dictionary bool }
	for name, tc := range map[string]struct {
		cfg    Config
		change func(*link.Job)
		want   setup
	}{
		"between hosts":    {Config{}, twoHosts, setup{true, true, false}},
		"on between hosts": {Config{Compress: "on"}, twoHosts, setup{true, true, true}},
		"in plaintext":     {Config{Plaintext: true}, twoHosts, setup{true, false, true}},
		"on loopback":      {Config{}, func(job *link.Job) { job.Offers[1].Host = "there" }, setup{}},
		"off":              {Config{Compress: "off"}, twoHosts, setup{}},
		"on for one":       {Config{Links: []string{"tcp"}}, func(job *link.Job) { job.Offers[0].Compress = "on" }, setup{true, false, true}},
		"off for one":      {Config{Links: []string{"tcp"}, Compress: "on"}, func(job *link.Job) { job.Offers[0].Compress = "off" }, setup{}},
	} {
		a, b := newPair(t, tc.cfg, tc.change).connect(t, 0)
		var got setup
		if c, ok := a.(*compressedConn); ok {
			got = setup{true, c.padded, c.dictionary}
		}
		if got != tc.want {
			t.Errorf("%s: got %+v", name, got)
		}
		carry(t, a, b, 1, 1<<20)
	}
}

// private compresses as an encrypted link does by default.
func private(below link.Conn) link.Conn {
	return &compressedConn{Conn: below, policy: compressionPolicy{always: true}, padded: true}
}

func TestPaddedLengthsDoNotTellRowsOfFloatsApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lengths := map[int]bool{}
	for range 100 {
		var row []byte
		for range 8192 {
			row = binary.LittleEndian.AppendUint16(row, uint16(math.Float32bits(float32(random.NormFloat64()))>>16))
		}
		stream := record(private, row)
		if got, err := replay(private, stream); err != nil || !bytes.Equal(got, row) || len(stream) > len(row)*3/4 {
			t.Fatalf("%d bytes came back from %d (%v)", len(got), len(stream), err)
		}
		lengths[len(stream)] = true
	}
	if len(lengths) > 2 {
		t.Errorf("the rows took %v bytes", lengths)
	}
}

func TestARightGuessOfASecretIsNoShorter(t *testing.T) {
	secret, wrong := make([]byte, codec.MinRecord), make([]byte, codec.MinRecord)
	fillRandomly(secret, 1, 4)
	fillRandomly(wrong, 2, 4)
	beside := func(guess []byte) []byte { return slices.Concat(secret, bytes.Repeat(guess, 7)) }
	if right, other := len(record(private, beside(secret))), len(record(private, beside(wrong))); right != other {
		t.Errorf("it took %d bytes, and a wrong one %d", right, other)
	}
	if right, other := len(record(compressed, beside(secret))), len(record(compressed, beside(wrong))); right >= other {
		t.Errorf("even dictionary coding took %d bytes, and %d for a wrong one", right, other)
	}
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	const size = 1 << 20
	for bits, most := range map[int]int{8: size + size/1000, 4: size * 55 / 100, 0: size / 100} {
		data := make([]byte, size)
		fillRandomly(data, 1, bits)
		stream := record(compressed, data)
		if got, err := replay(compressed, stream); err != nil || !bytes.Equal(got, data) || len(stream) > most {
			t.Errorf("%d bits a byte: %d bytes came back from %d (%v)", bits, len(got), len(stream), err)
		}
	}
}

func TestPolicyCompressesWhereItPays(t *testing.T) {
	const records, saved, took = 1000, codec.MaxRecord / 3, 200 * time.Microsecond
	for speed, want := range map[float64][2]int{0: {0, 0}, 12e6: {records, records}, 300e6: {1, records / 25}, 3e9: {0, 0}} {
		policy, tries := compressionPolicy{gauge: func(int) float64 { return speed }}, 0
		for range records {
			if policy.tries(codec.MaxRecord) {
				policy.learn(codec.MaxRecord, saved, took)
				tries++
			}
		}
		if tries < want[0] || tries > want[1] {
			t.Errorf("at %g bytes a second it tried %d records, want %v", speed, tries, want)
		}
	}
}

func TestPolicyMissesNothingAfterRandomDataOnASlowLink(t *testing.T) {
	for _, policy := range []compressionPolicy{{always: true}, {gauge: func(int) float64 { return 12e6 }}} {
		for i := range 100 {
			if !policy.tries(codec.MaxRecord) {
				t.Fatalf("with always %v, record %d went by untried", policy.always, i)
			}
			policy.learn(codec.MaxRecord, 0, 15*time.Microsecond)
		}
	}
}

func TestPolicyIgnoresSpikesAndGapsInItsReadings(t *testing.T) {
	for want, readings := range map[bool][]float64{
		true:  {12e6, 160e6, 160e6, 160e6, 9e6, 2e6, 900e6, 900e6, 11e6},
		false: {3e9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
	} {
		calls := 0
		policy := compressionPolicy{gauge: func(int) float64 { calls++; return readings[min(calls, len(readings))-1] }}
		for i := range 1000 {
			if policy.tries(codec.MaxRecord) != want {
				t.Fatalf("after %v, record %d: want a try to be %v", readings, i, want)
			}
			if want {
				policy.learn(codec.MaxRecord, codec.MaxRecord/3, 400*time.Microsecond)
			}
		}
	}
}

func TestFrameThatInflatesPastItsLengthIsRefused(t *testing.T) {
	for _, bits := range []int{1, 4} {
		data := make([]byte, codec.MaxRecord)
		fillRandomly(data, 1, bits)
		stream := record(compressed, data)
		h, err := decodeRecordHeader(stream)
		must(t, err)
		for _, h.plain = range []int{len(data) - frame.Block, 2 * len(data), 1 << 31} {
			h.encode(stream)
			if got, err := replay(compressed, stream); err == nil || len(got) > 0 {
				t.Errorf("stated as %d bytes, it gave %d and %v", h.plain, len(got), err)
			}
		}
	}
}

// No stream makes a layer panic, hand out parts of blocks, or open a forgery.
func FuzzRecords(f *testing.F) {
	for _, bits := range []int{0, 1, 8} {
		data := make([]byte, codec.MinRecord)
		fillRandomly(data, 1, bits)
		f.Add(record(compressed, data))
	}
	f.Add(record(sealed, secretText))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if data, _ := replay(compressed, stream); len(data)%frame.Block != 0 || len(data) > len(stream)/frame.Block*codec.MaxRecord {
			t.Errorf("%d bytes inflated to %d", len(stream), len(data))
		}
		if data, _ := replay(sealed, stream); !bytes.HasPrefix(secretText, data) {
			t.Errorf("it opened %q", data)
		}
	})
}
