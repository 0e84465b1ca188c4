package modelfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"

	"github.com/goclust/goclust/internal/sys/textfile"
)

// ReadText reads a regular file of at most limit bytes, by [textfile.Read].
func ReadText(path string, limit int64) ([]byte, error) {
	file, _, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := textfile.Read(file, limit)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return nil, fmt.Errorf("%s: %w; download it again", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadJSON decodes into v what [ReadText] reads.
func ReadJSON(path string, limit int64, v any) error {
	text, err := ReadText(path, limit)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, v)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		text = spellInfinity(text)
		err = json.Unmarshal(text, v)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("%s:%d: not valid JSON: %w; correct it or download it again", path, line, err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %.80q cannot be a JSON %.40s; correct it or download it again", path, cmp.Or(mismatch.Field, "the content"), mismatch.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

var stringOrInfinity = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|Infinity`)

// spellInfinity replaces the bare word that Python writes by what transformers 5 writes.
func spellInfinity(text []byte) []byte {
	return stringOrInfinity.ReplaceAllFunc(text, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return []byte(`{"__float__": "Infinity"}`)
	})
}

// Whole is an integer that may be spelled 4096.0, as scripts leave it.
type Whole int

// UnmarshalJSON leaves w as it is for null.
func (w *Whole) UnmarshalJSON(text []byte) error {
	value := float64(*w)
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	if value != math.Trunc(value) || math.Abs(value) > 1<<53 {
		return &json.UnmarshalTypeError{Value: "number " + string(text), Type: reflect.TypeFor[int]()}
	}
	*w = Whole(value)
	return nil
}
