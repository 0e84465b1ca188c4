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

// Decode is for files of settings, such as hosts, whose words are ASCII and are
// checked by their parser. Unlike [Text], it gives plain line ends, drops what is
// invisible, lets a comment be in any code page, and needs no mark before UTF-16.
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
