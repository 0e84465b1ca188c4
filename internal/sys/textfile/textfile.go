// Package textfile reads a small text file however an editor has saved it.
package textfile

import (
	"errors"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tidy undoes what editors and web pages do to plain text.
var tidy = strings.NewReplacer(
	"\r\r\n", "\n", "\r\n", "\n", "\r", "\n",
	"\ufeff", "", // a byte order mark, also where files were joined
	"\u200b", "", // zero-width space
	"\x1a", "", // DOS end of file
)

// Decode returns data as UTF-8 with plain line ends.
func Decode(data []byte) (string, error) {
	unmarked := encoding.Nop
	switch {
	case len(data) < 2:
	case data[0] != 0 && data[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0 && data[1] != 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	text, _, err := transform.String(unicode.BOMOverride(unmarked.NewDecoder()), string(data))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", errors.New("this is not text; save it as UTF-8")
	}
	return tidy.Replace(text), nil
}
