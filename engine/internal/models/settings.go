package models

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// A key is what the two formats call one setting. GGUF's name comes after the
// architecture's, and may be several with spaces between. Either may be empty.
type key struct{ gguf, folder string }

// settings reads a file's keys. It keeps the first error, and which keys were asked
// for. After an error it still returns values within their bounds.
type settings struct {
	*checkpoint.Checkpoint
	prefix string // of GGUF's keys
	asked  map[string]bool
	err    error

	// These stand in for keys that are absent.
	assumedConfig checkpoint.Config
	assumedGGUF   map[string]float64
}

func (s *settings) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *settings) assumeConfig(defaults string) {
	s.fail(json.Unmarshal([]byte(defaults), &s.assumedConfig))
}

// assume gives a number that some published GGUF files leave out.
func (s *settings) assume(name string, value float64) {
	if s.GGUF == nil {
		return
	}
	if s.assumedGGUF == nil {
		s.assumedGGUF = map[string]float64{}
	}
	s.assumedGGUF[s.prefix+name] = value
}

// name returns the first of a setting's names that the file has, or else the first.
func (s *settings) name(k key) string {
	if s.GGUF == nil {
		s.asked[k.folder] = true
		return k.folder
	}
	var first, found string
	for name := range strings.FieldsSeq(k.gguf) {
		name = s.prefix + name
		s.asked[name], first = true, cmp.Or(first, name)
		if s.GGUF.Has(name) {
			found = cmp.Or(found, name)
		}
	}
	return cmp.Or(found, first)
}

// has reports whether the file itself has the key.
func (s *settings) has(k key) bool {
	name := s.name(k)
	if s.GGUF != nil {
		return s.GGUF.Has(name)
	}
	return s.Config[name] != nil
}

// ignore allows a key that has no bearing on this model.
func (s *settings) ignore(k key) { s.name(k) }

// ignoreAll allows the keys that begin with any of some words.
func (s *settings) ignoreAll(starts key) {
	names, words := slices.Collect(maps.Keys(s.Config)), starts.folder
	if s.GGUF != nil {
		names, words = s.GGUF.Keys(), starts.gguf
	}
	for word := range strings.FieldsSeq(words) {
		for _, name := range names {
			s.asked[name] = s.asked[name] || strings.HasPrefix(name, s.prefix+word)
		}
	}
}

// readAs lets a family's own key of config.json, if it has a value, stand for the usual one.
func (s *settings) readAs(own, usual string) {
	s.asked[own] = true
	if text := s.Config[own]; text != nil && string(text) != "null" {
		s.Config[usual] = text
	}
}

// nullable are the keys whose null is not the family's default, but none.
var nullable = []string{
	"num_key_value_heads", "sliding_window", "attn_logit_softcapping", "final_logit_softcapping",
	"max_position_embeddings", "rms_norm_eps", "rope_theta",
}

// decode reads a key of config.json. It leaves into as it is if there is no value.
func (s *settings) decode(name string, into any) {
	s.asked[name] = true
	text := s.Config[name]
	if text == nil || string(text) == "null" && !slices.Contains(nullable, name) {
		text = s.assumedConfig[name]
	}
	if text == nil || name == "" {
		return
	}
	err := json.Unmarshal(text, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path := strings.TrimSuffix(name+"."+mismatch.Field, ".")
		err = fmt.Errorf("%.80q cannot be a JSON %.40s; correct it or download it again", path, mismatch.Value)
	}
	s.fail(err)
}

func read[T any](s *settings, k key, getter func(*gguf.File, string) (T, error), value T) T {
	switch name := s.name(k); {
	case s.GGUF == nil:
		s.decode(name, &value)
	case name != "" && s.GGUF.Has(name):
		stored, err := getter(s.GGUF, name)
		s.fail(err)
		return stored
	}
	return value
}

func (s *settings) flag(k key, fallback bool) bool { return read(s, k, (*gguf.File).Bool, fallback) }

func (s *settings) text(k key, fallback string) string {
	return read(s, k, (*gguf.File).String, fallback)
}

func (s *settings) number(k key, fallback float64) float64 {
	if assumed, ok := s.assumedGGUF[s.name(k)]; ok {
		fallback = assumed
	}
	return read(s, k, (*gguf.File).Float, fallback)
}

// required is the fallback of a setting that has none.
const required = -1 << 30

// smallestFactor has a finite inverse, with room to spare.
const smallestFactor = 1e-20

// factor reads a number from least up to, but not including, limit.
func (s *settings) factor(k key, fallback, least, limit float64) float32 {
	value := s.number(k, fallback)
	if value == required {
		s.fail(s.missing(k))
	} else if !(value >= least && value < limit) || value != 0 && value < smallestFactor {
		s.fail(checkpoint.Damaged("%s is %g, not between %g and %g", s.name(k), value, least, limit))
	}
	return float32(value)
}

func (s *settings) missing(k key) error {
	if s.GGUF != nil {
		return checkpoint.Damaged("%s is missing", s.name(k))
	}
	return checkpoint.Damaged("%q is missing or null", k.folder)
}

// size reads an integer, which a file may repeat for each layer, with 0 for a
// layer that has no use for it.
func (s *settings) size(k key, fallback, least, most int) int {
	each := s.each(k, fallback)
	largest := slices.Max(each)
	if i := slices.IndexFunc(each, func(n int) bool { return n != largest && n != 0 }); i >= 0 {
		s.fail(unsupported("the model's %s varies from %d to %d between layers", s.name(k), each[i], largest))
	}
	return s.bounded(k, largest, least, most)
}

// sizes reads an integer for each layer, or one for all.
func (s *settings) sizes(k key, layers, fallback, least, most int) []int {
	each, all := s.each(k, fallback), make([]int, layers)
	for i := range all {
		all[i] = s.bounded(k, each[i%len(each)], least, most)
	}
	return all
}

func (s *settings) bounded(k key, n, least, most int) int {
	if n == required {
		s.fail(s.missing(k))
	} else if n < least || n > most {
		s.fail(checkpoint.Damaged("%s is %d, outside %d to %d", s.name(k), n, least, most))
	}
	if s.err != nil {
		return least // so that nothing is made at a size that is wrong
	}
	return n
}

// each returns one integer, or GGUF's list of one for each layer.
func (s *settings) each(k key, fallback int) []int {
	name := s.name(k)
	if s.GGUF == nil {
		value := modelfile.Whole(fallback)
		s.decode(name, &value)
		return []int{int(value)}
	}
	if assumed, ok := s.assumedGGUF[name]; ok {
		fallback = int(assumed)
	}
	list, _ := s.GGUF.Ints(name)
	if len(list) == 0 {
		return []int{int(read(s, k, (*gguf.File).Int, int64(fallback)))}
	}
	s.checkListed(name, len(list))
	each := make([]int, len(list))
	for i, n := range list {
		each[i] = int(n)
	}
	return each
}

// integers reads a list of any length.
func (s *settings) integers(k key) (list []int64) {
	name := s.name(k)
	if s.GGUF != nil && s.GGUF.Has(name) {
		list, err := s.GGUF.Ints(name)
		s.fail(err)
		return list
	}
	var numbers []modelfile.Whole
	s.decode(name, &numbers)
	for _, n := range numbers {
		list = append(list, int64(n))
	}
	return list
}

// flags returns GGUF's list of a flag for each layer, or nil if the key is not one.
func (s *settings) flags(name string) []bool {
	name = s.name(key{gguf: name})
	if s.GGUF == nil {
		return nil
	}
	list, err := s.GGUF.Bools(name)
	if err != nil || !s.checkListed(name, len(list)) {
		return nil
	}
	return list
}

func (s *settings) checkListed(name string, n int) bool {
	layers, err := s.GGUF.Int(s.name(layersKey))
	if err != nil || layers != int64(n) {
		s.fail(cmp.Or(err, checkpoint.Damaged("%s lists %d layers of %d", name, n, layers)))
	}
	return s.err == nil
}

// expect refuses a GGUF file that has a key with any other value.
func (s *settings) expect(name string, value int) {
	if k := (key{gguf: name}); s.number(k, float64(value)) != float64(value) {
		s.fail(unknownSetting(s.name(k)))
	}
}
