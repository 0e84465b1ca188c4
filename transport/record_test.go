package transport

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/wire"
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

func sealed(below link.Conn) link.Conn { return newSealedConn(below, key{1}, key{1}) }

func compressed(below link.Conn) link.Conn {
	return &compressedConn{Conn: below, thrift: thrift{always: true}}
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
		arrived, err := c.Peek(wire.Block)
		if len(arrived) == 0 {
			return data, err
		}
		data = append(data, arrived...)
		c.Discard(len(arrived))
	}
}

var secretText = bytes.Repeat([]byte("a private prompt"), 16)

func TestEitherRankCanAskForEncryption(t *testing.T) {
	for _, name := range []string{"tcp", "mux"} {
		p := newPair(t, Config{Links: []string{name}}, func(job *link.Job) { job.Offers[1].Encrypt = true })
		a, b := p.connect(t, 0)
		if pumped, ok := b.(pumpedConn); ok {
			b = pumped.Conn
		}
		below := b.(*sealedConn).Conn
		_, err := a.Write([][]byte{secretText})
		must(t, err)
		var overheard []byte
		for len(overheard) == 0 {
			sleep(below, nil)
			overheard, err = below.Peek(1)
			must(t, err)
		}
		if s := b.(*sealedConn); bytes.Contains(overheard, secretText[:8]) || s.sealer.key == s.opener.key {
			t.Errorf("%s carried %q, or has one key for both ways", name, overheard)
		}
	}
}

func TestChangedRecordsDoNotOpen(t *testing.T) {
	stream := record(sealed, secretText)
	for i := range stream {
		changed := slices.Concat(stream, make([]byte, maxSealed)) // enough for any length
		changed[i] ^= 0x40
		if data, err := replay(sealed, changed); len(data) > 0 || !errors.Is(err, errForged) {
			t.Fatalf("with byte %d changed, got %q, %v", i, data, err)
		}
	}
	if data, err := replay(sealed, slices.Concat(stream, stream)); !bytes.Equal(data, secretText) || !errors.Is(err, errForged) {
		t.Errorf("a repeated record gave %q, %v", data, err)
	}
}

func TestKeyChangesBeforeItWearsOut(t *testing.T) {
	c := sealed(new(tape)).(*sealedConn)
	carry(t, c, c, 1, wire.Block)
	c.sealer.records, c.opener.records = recordsPerKey, recordsPerKey
	for range 2 {
		carry(t, c, c, 2, wire.Block)
	}
	if c.sealer.key == (key{1}) {
		t.Error("it kept the key")
	}
}

func TestCompressionIsSetUpWhereItMayPay(t *testing.T) {
	remote := func(job *link.Job) { job.Offers[1].Host, job.Offers[1].Bound = "there", false }
	for name, tc := range map[string]struct {
		cfg    Config
		change func(*link.Job)
		want   bool
	}{
		"between hosts": {Config{}, remote, true},
		"on loopback":   {Config{}, func(job *link.Job) { job.Offers[1].Host = "there" }, false},
		"encrypted":     {Config{Encrypt: true}, remote, false},
		"off":           {Config{Compress: "off"}, remote, false},
		"on for one":    {Config{Links: []string{"tcp"}}, func(job *link.Job) { job.Offers[0].Compress = "on" }, true},
		"off for one":   {Config{Links: []string{"tcp"}, Compress: "on"}, func(job *link.Job) { job.Offers[0].Compress = "off" }, false},
	} {
		a, b := newPair(t, tc.cfg, tc.change).connect(t, 0)
		if _, got := a.(*compressedConn); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
		carry(t, a, b, 1, 1<<20)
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

func TestThriftCompressesWhereItPays(t *testing.T) {
	const records, saved, took = 1000, codec.MaxRecord / 3, 200 * time.Microsecond
	for speed, want := range map[float64][2]int{0: {0, 0}, 12e6: {records, records}, 300e6: {1, records / 25}, 3e9: {0, 0}} {
		saver, tries := thrift{gauge: func(int) float64 { return speed }}, 0
		for range records {
			if saver.tries(codec.MaxRecord) {
				saver.learn(codec.MaxRecord, saved, took)
				tries++
			}
		}
		if tries < want[0] || tries > want[1] {
			t.Errorf("at %g bytes a second it tried %d records, want %v", speed, tries, want)
		}
	}
}

func TestThriftMissesNothingAfterRandomDataOnASlowLink(t *testing.T) {
	for _, saver := range []thrift{{always: true}, {gauge: func(int) float64 { return 12e6 }}} {
		for i := range 100 {
			if !saver.tries(codec.MaxRecord) {
				t.Fatalf("with always %v, record %d went by untried", saver.always, i)
			}
			saver.learn(codec.MaxRecord, 0, 15*time.Microsecond)
		}
	}
}

func TestThriftIgnoresSpikesAndGapsInItsReadings(t *testing.T) {
	for want, readings := range map[bool][]float64{
		true:  {12e6, 160e6, 160e6, 160e6, 9e6, 2e6, 900e6, 900e6, 11e6},
		false: {3e9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
	} {
		calls := 0
		saver := thrift{gauge: func(int) float64 { calls++; return readings[min(calls, len(readings))-1] }}
		for i := range 1000 {
			if saver.tries(codec.MaxRecord) != want {
				t.Fatalf("after %v, record %d: want a try to be %v", readings, i, want)
			}
			if want {
				saver.learn(codec.MaxRecord, codec.MaxRecord/3, 400*time.Microsecond)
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
		for _, h.plain = range []int{len(data) - wire.Block, 2 * len(data), 1 << 31} {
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
		if data, _ := replay(compressed, stream); len(data)%wire.Block != 0 || len(data) > len(stream)/wire.Block*codec.MaxRecord {
			t.Errorf("%d bytes inflated to %d", len(stream), len(data))
		}
		if data, _ := replay(sealed, stream); len(data) > 0 && !bytes.Equal(data, secretText) {
			t.Errorf("it opened %q", data)
		}
	})
}
