package tokenizer

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func wordPieceKeys() object {
	return object{
		"model": "bert", "unknown_token_id": uint32(0), "cls_token_id": uint32(1), "seperator_token_id": uint32(2), //nolint:misspell // so GGUF has it
		"tokens":     strings.Fields("[UNK] [CLS] [SEP] ▁a ▁ab b c ▁, ▁日 ▁e"),
		"token_type": []int32{3, 3, 3, 1, 1, 1, 1, 1, 1, 1},
	}
}

// tabToSpace is a charMap with that one rule.
func tabToSpace() (blob []byte) {
	units := make([]uint32, 16)
	units['\t'] = 1<<10 | 1<<8 | '\t'
	units['\t'^1] = 1 << 31
	blob = binary.LittleEndian.AppendUint32(nil, uint32(4*len(units)))
	for _, unit := range units {
		blob = binary.LittleEndian.AppendUint32(blob, unit)
	}
	return append(blob, " \x00"...)
}

func unigramKeys() object {
	return object{
		"model": "t5", "bos_token_id": uint32(0), "add_bos_token": true, "seperator_token_id": uint32(1), //nolint:misspell // so GGUF has it
		"remove_extra_whitespaces": true, "precompiled_charsmap": tabToSpace(),
		"tokens":     strings.Fields("<s> </s> <unk> ▁ ▁a ▁ab bc c"),
		"token_type": []int32{3, 3, 2, 1, 1, 1, 1, 1},
		"scores":     []float32{0, 0, 0, -1, -2, -2, -2, -3},
	}
}

func TestEncodersVocabularies(t *testing.T) {
	for name, c := range map[string]struct {
		keys          object
		first, second string
		ids, types    []int32
	}{
		"the longest piece first": {wordPieceKeys(), "ABc,É日", "ax a", []int32{1, 4, 6, 7, 9, 8, 2, 0, 3, 2}, []int32{0, 0, 0, 0, 0, 0, 0, 1, 1, 1}},
		"the likeliest pieces":    {unigramKeys(), " abc\t\tab ", "xy", []int32{0, 4, 6, 5, 1, 1, 3, 2, 1}, make([]int32, 9)},
		"empty texts":             {unigramKeys(), " ", "", []int32{0, 1, 1, 1}, make([]int32, 4)},
	} {
		tok := mustOpen(t, writeGGUF(t, c.keys))
		ids, types := tok.Frame(tok.Encode(c.first, Options{}), tok.Encode(c.second, Options{}))
		if !slices.Equal(ids, c.ids) || !slices.Equal(types, c.types) {
			t.Errorf("%s: ids %v of types %v; want %v of %v", name, ids, types, c.ids, c.types)
		}
	}
}

func TestGGUFMayAskForNFC(t *testing.T) {
	tok := mustOpen(t, writeGGUF(t, with(byteLevelKeys(), object{keyPrefix + "normalizer.nfc": true})))
	if got := tok.Decode(tok.Encode("e\u0301", Options{})); got != "é" {
		t.Errorf("got %+q", got)
	}
}

func FuzzCharMap(f *testing.F) {
	f.Add(tabToSpace(), "a\t\xff")
	f.Fuzz(func(t *testing.T, blob []byte, text string) {
		if m, err := readCharMap(blob); err == nil && len(m.apply(text)) > maxRuleBytes*len(text) {
			t.Errorf("%q grew past the limit", text)
		}
	})
}
