package main

import (
	"errors"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine"
)

func TestAnAnswerGoesOnFromWhereItFailed(t *testing.T) {
	// In each try, ? is a failure that passes and ! one that does not.
	for tries, want := range map[string]struct {
		text string
		err  error
	}{
		"abc":              {"abc", nil},
		"? ab? a? abcd":    {"abcd", nil},
		"ab? ax":           {"ab", errDiverged},
		"ab? abc! abcdefg": {"abc", io.EOF},
	} {
		left := strings.Fields(tries)
		begin := func() iter.Seq2[engine.Token, error] {
			try := left[0]
			left = left[1:]
			return func(yield func(engine.Token, error) bool) {
				for _, r := range try {
					if !yield(engine.Token{ID: r}, map[rune]error{'?': engine.ErrNoRoom, '!': io.EOF}[r]) {
						return
					}
				}
			}
		}
		mend := func(err error) error {
			if errors.Is(err, engine.ErrNoRoom) {
				return nil
			}
			return err
		}
		var text string
		var failure error
		for token, err := range resumed(begin, mend) {
			if failure = err; err == nil {
				text += string(token.ID)
			}
		}
		if text != want.text || !errors.Is(failure, want.err) {
			t.Errorf("%s gives %q and %v", tries, text, failure)
		}
	}
}
