package dialect

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine"
)

// ShowImagesTo names the tokenizer that says which images the request may have.
func (f Fields) ShowImagesTo(t *engine.Tokenizer) { f.viewer = t }

// ReadImage is AddImage for the text of a field.
func (f Fields) ReadImage(m *engine.Message, name string) (instead string) {
	return f.AddImage(m, name, f.Text(name))
}

// AddImage gives a message an image, as a data URL or in bare base64. One that cannot
// be shown is a mistake in the named field, unless a tool has returned it.
func (f Fields) AddImage(m *engine.Message, name, encoded string) (instead string) {
	data, err := decodeImage(encoded)
	image := engine.Image{Data: data}
	if err == nil {
		err = f.viewer.CheckImage(image)
	}
	switch {
	case err == nil:
		m.Images = append(m.Images, image)
	case m.Role == "tool":
		return Unseen(f, "image: "+err.Error())
	default:
		f.Invalid(name, "%v", err)
	}
	return ""
}

func decodeImage(encoded string) ([]byte, error) {
	// The bytes tell the format, since clients often name the wrong one.
	if header, rest, found := strings.Cut(encoded, ","); found && strings.HasPrefix(header, "data:") && strings.HasSuffix(header, ";base64") {
		encoded = rest
	}
	if encoded == "" || strings.Contains(encoded, ":") {
		return nil, errors.New("the server fetches no URLs and stores no files; send the image's own bytes, in base64")
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return nil, errors.New("the image is not in base64; send its bytes in that form, and not its path")
	}
	return data, nil
}

// MaxWithImages is the most bytes of a request or a conversation that has them.
const MaxWithImages = 64 << 20

// imageStarts are those of PNG, JPEG and WebP files in base64. JSON may escape a slash.
var imageStarts = [][]byte{[]byte("iVBOR"), []byte("/9j/"), []byte(`\/9j\/`), []byte("UklGR")}

// BesideImages counts the bytes outside the base64 of images, which are the costly ones to parse.
func BesideImages(body []byte) int {
	const long = 1 << 10
	count, start := len(body), 0
	for i, b := range body {
		if b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '/' && b <= '9' || b == '+' || b == '\\' {
			continue
		}
		run := body[start:i]
		if len(run) >= long && slices.ContainsFunc(imageStarts, func(magic []byte) bool { return bytes.HasPrefix(run, magic) }) {
			count -= len(run)
		}
		start = i + 1
	}
	return count
}
