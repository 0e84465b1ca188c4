// Package textfile reads users' text files. They are UTF-8 or, after a byte
// order mark, UTF-16, which Windows tools write. Errors do not name the file.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is the error of a file or a line that is over its limit. The
// caller knows the cure.
var ErrTooLarge = errors.New("over the limit")

func tooLarge(what string, limit int64) error {
	if limit%(1<<20) == 0 {
		return fmt.Errorf("%s is %w of %d MiB", what, ErrTooLarge, limit>>20)
	}
	return fmt.Errorf("%s is %w of %d bytes", what, ErrTooLarge, limit)
}

// Read returns the [Text] of a file of at most limit bytes.
func Read(file *os.File, limit int64) ([]byte, error) {
	data, err := ReadBytes(file, limit)
	if err != nil {
		return nil, err
	}
	return Text(data)
}

// ReadBytes returns a file of at most limit bytes as it is. It reads none of a
// regular file that is larger.
func ReadBytes(file *os.File, limit int64) ([]byte, error) {
	var data bytes.Buffer
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > limit {
			return nil, tooLarge("the file", limit)
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	n, err := data.ReadFrom(io.LimitReader(file, limit+1))
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	switch {
	case err != nil:
		return nil, err
	case n > limit:
		return nil, tooLarge("the file", limit)
	}
	return data.Bytes(), nil
}

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Text returns data as UTF-8, less its byte order mark and with no other
// change. It refuses invalid UTF-8 and NULs.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(decoder(), data)
	if err == nil {
		err = check(text, 1)
	}
	if err != nil {
		return nil, err
	}
	return text, nil
}

// check names the first byte that is not text, given the number of the first line.
func check(text []byte, line int) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for column := 1; ; column++ {
		switch r, size := utf8.DecodeRune(text); {
		case r == 0:
			return fmt.Errorf("line %d, column %d: a NUL byte, so this is binary, or UTF-16 with no byte order mark; save it as UTF-8", line, column)
		case r == utf8.RuneError && size == 1:
			return fmt.Errorf("line %d, column %d: the byte 0x%02X is not valid UTF-8; convert the text to UTF-8, with iconv or an editor", line, column, text[0])
		case r == '\n':
			line, column, text = line+1, 0, text[size:]
		default:
			text = text[size:]
		}
	}
}
