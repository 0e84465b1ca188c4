package dialect

import (
	"encoding/base64"
	"errors"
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

// BesideImages counts the bytes outside long runs of base64, as JSON may escape it. They are the costly ones to parse.
func BesideImages(body []byte) int {
	const long = 1 << 10
	count, run := len(body), 0
	for _, b := range body {
		switch {
		case b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '/' && b <= '9' || b == '+' || b == '\\':
			run++
			continue
		case run >= long:
			count -= run
		}
		run = 0
	}
	return count
}
