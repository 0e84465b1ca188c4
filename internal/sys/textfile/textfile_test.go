package textfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func TestTextIsKeptAsItWasMeant(t *testing.T) {
	const want = "a\u200bb\ufeff é\ufffd 👩\u200d🚀\x1a\r\nlast\r"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(want)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(want)
	for _, saved := range []string{want, "\ufeff" + want, little, big} {
		if got, err := Text([]byte(saved)); string(got) != want {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
	}
}

func readLines(data []byte, limit int) (lines []string, err error) {
	for reader := NewLines(iotest.OneByteReader(bytes.NewReader(data)), limit); ; {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		lines = append(lines, line)
	}
}

func TestWhatIsNotTextIsRefusedWithItsPlace(t *testing.T) {
	for saved, want := range map[string]string{
		"one\r\nçà caf\xe9 noir":        "line 2, column 7: the byte 0xE9 is not valid UTF-8",
		"\ufeffcut \xe2\x82":            "line 1, column 5: the byte 0xE2",
		"\xed\xa0\x80":                  "line 1, column 1: the byte 0xED",
		"h\x00i\x00":                    "line 1, column 2: a NUL",
		"a\n\n\x00\xff":                 "line 3, column 1: a NUL",
		"\xff\xfe\x00\x00a\x00\x00\x00": "line 1, column 1: a NUL",
	} {
		_, whole := Text([]byte(saved))
		_, streamed := readLines([]byte(saved), 100)
		for _, err := range []error{whole, streamed} {
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%q gives %v, want %s", saved, err, want)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	read := func(path string, limit int64) (offset int64, err error) {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		_, err = Read(file, limit)
		offset, _ = file.Seek(0, io.SeekCurrent)
		return offset, err
	}
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := read(path, 5); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if offset, err := read(path, 4); !errors.Is(err, ErrTooLarge) || offset != 0 {
		t.Errorf("over the limit: %v, after reading %d bytes", err, offset)
	}
	if _, err := read("/dev/zero", 4); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with no end: %v", err)
	}
	if lines, err := readLines([]byte("123\n12345\n"), 4); len(lines) != 1 || !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a long line gives %q, %v", lines, err)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb", "\ufeffé\n", "\xff\xfea\x00\n\x00\x00\xd8", "\xfe\xff\x00", "\xe9", "a\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Text(data)
		if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
			t.Errorf("%q is let through", text)
		}
		if err == nil && utf8.Valid(data) && !bytes.Equal(text, bytes.TrimPrefix(data, []byte("\ufeff"))) {
			t.Errorf("it has become %q", text)
		}
		if _, streamed := readLines(data, 2*len(data)+8); (err == nil) != (streamed == nil) {
			t.Errorf("whole it gives %v, and by lines %v", err, streamed)
		}
	})
}
