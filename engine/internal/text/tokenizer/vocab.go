package tokenizer

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

// Limits on a vocabulary, each several times what the largest models use.
const (
	maxTokens     = 1 << 20
	maxMerges     = 1 << 22
	maxTokenBytes = 4096
	maxVocabBytes = 64 << 20
)

// damaged is the error for a vocabulary that contradicts itself or the limits.
func damaged(format string, args ...any) error {
	return errors.New(fmt.Sprintf(format, args...) + "; the tokenizer is damaged, so download or convert the model again")
}

type kind uint8

const (
	unusedToken  kind = iota // padding: never read, never shown
	normalToken              // made by merging
	byteToken                // <0x41>: stands in for a byte of a character that has no token
	userToken                // added text: always read by its spelling, and shown
	controlToken             // read by its spelling only on request, and never shown
)

// A tokenList is a vocabulary as a file gives it, by id.
type tokenList struct {
	spellings []string
	kinds     []kind
}

func (l tokenList) has(id int64) bool { return id >= 0 && id < int64(len(l.spellings)) }

// existing returns those of ids that the list has.
func (l tokenList) existing(ids []int64) (found []int32) {
	for _, id := range ids {
		if l.has(id) {
			found = append(found, int32(id))
		}
	}
	return found
}

// markByteTokens finds them by spelling, for files that give no types.
func (l tokenList) markByteTokens() {
	for id, spelling := range l.spellings {
		if _, ok := parseByteToken(spelling); ok {
			l.kinds[id] = byteToken
		}
	}
}

// A vocab maps ids to bytes and back. It is a few flat arrays, which load
// faster than a map of strings and give the collector nothing to scan.
type vocab struct {
	alphabet alphabet
	text     []byte   // all pieces, by id
	starts   []uint32 // where each piece begins in text, and where the last ends
	ofByte   [256]int32

	// slots is an open-addressed table of the tokens that merging can make.
	// Each holds id+1 in its low bits, and part of the hash above them.
	slots []uint32
	seed  maphash.Seed
}

const slotID = 2*maxTokens - 1

func newVocab(list tokenList, a alphabet) (*vocab, error) {
	size, err := list.measure()
	if err != nil {
		return nil, err
	}
	n := len(list.spellings)
	v := &vocab{
		alphabet: a,
		text:     make([]byte, 0, size),
		starts:   make([]uint32, 1, n+1),
		slots:    make([]uint32, 1<<bits.Len(uint(n+n/2))),
		seed:     maphash.MakeSeed(),
	}
	for b := range v.ofByte {
		v.ofByte[b] = none
	}
	for id, spelling := range list.spellings {
		if err := v.add(spelling, list.kinds[id]); err != nil {
			return nil, err
		}
	}
	// User tokens go last, to lose against a normal token of the same bytes.
	for id, kind := range list.kinds {
		if kind == userToken {
			v.index(int32(id))
		}
	}
	if a == spelledBytes {
		for b := range v.ofByte {
			v.ofByte[b] = v.find(string([]byte{byte(b)}))
		}
	}
	return v, nil
}

func (l tokenList) measure() (size int, err error) {
	if n := len(l.spellings); n == 0 || n > maxTokens {
		return 0, damaged("the vocabulary has %d tokens, not between 1 and %d", n, maxTokens)
	}
	for id, spelling := range l.spellings {
		if len(spelling) > maxTokenBytes {
			return 0, damaged("token %d has %d bytes, over the limit of %d", id, len(spelling), maxTokenBytes)
		}
		size += len(spelling)
		if size > maxVocabBytes {
			return 0, damaged("the tokens together are over the limit of %d bytes", maxVocabBytes)
		}
	}
	return size, nil
}

func (v *vocab) add(spelling string, k kind) error {
	id, mergeable := int32(len(v.starts)-1), false
	switch {
	case k == byteToken:
		b, ok := parseByteToken(spelling)
		if !ok {
			return damaged("token %d is marked as a byte but is spelled %.40q", id, spelling)
		}
		v.text, v.ofByte[b] = append(v.text, b), id
	case k == normalToken:
		v.text, mergeable = v.unspell(v.text, spelling)
	case k == userToken && v.byteLevel():
		v.text = append(v.text, spelling...)
	case k == userToken:
		v.text, _ = v.unspell(v.text, spelling)
	}
	v.starts = append(v.starts, uint32(len(v.text)))
	if mergeable {
		v.index(id)
	}
	return nil
}

func (v *vocab) unspell(dst []byte, spelling string) (_ []byte, ok bool) {
	switch v.alphabet {
	case spelledBytes:
		return appendByteLevel(dst, spelling)
	case plainText:
		return append(dst, spelling...), strings.TrimSpace(spelling) != ""
	default:
		return appendSentencePiece(dst, spelling)
	}
}

func (v *vocab) byteLevel() bool { return v.alphabet == spelledBytes }

func (v *vocab) piece(id int32) []byte {
	return slices.Clip(v.text[v.starts[id]:v.starts[id+1]])
}

// probe returns the slot that holds text or else the empty one where it
// belongs, and the hash bits that go in it.
func (v *vocab) probe(text string) (slot *uint32, tag uint32) {
	hash := maphash.String(v.seed, text)
	tag = uint32(hash>>32) &^ slotID
	for i := hash; ; i++ {
		slot = &v.slots[i&uint64(len(v.slots)-1)]
		if *slot == 0 || *slot&^slotID == tag && string(v.piece(int32(*slot&slotID)-1)) == text {
			return slot, tag
		}
	}
}

func (v *vocab) index(id int32) {
	if slot, tag := v.probe(string(v.piece(id))); *slot == 0 {
		*slot = tag | uint32(id+1)
	}
}

// find returns the normal or user token of these bytes, or none. Control
// tokens are left out, so plain text can never merge into one.
func (v *vocab) find(text string) int32 {
	slot, _ := v.probe(text)
	return int32(*slot&slotID) - 1
}

// spansWords reports whether any token has a space after something else.
func (v *vocab) spansWords() bool {
	for id := range int32(len(v.starts) - 1) {
		piece := v.piece(id)
		for i := 1; i < len(piece); i++ {
			if piece[i] == ' ' && piece[i-1] != ' ' {
				return true
			}
		}
	}
	return false
}
