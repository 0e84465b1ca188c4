package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/goclust/goclust/engine/internal/picture"
	"github.com/goclust/goclust/engine/internal/text/template"
)

// An Image is a picture that a model is shown.
type Image struct {
	Data []byte // a PNG, JPEG or WebP file
	At   int    // in a Message, how many bytes of its Content come before it

	_ [0]func()
}

// ErrImage is wrapped by the error of a request whose images cannot be used.
var ErrImage = picture.ErrUnreadable

// maxImages is for one chat.
const maxImages = 256

// A sight says how a model that sees is told of images in its prompt.
type sight interface {
	// Placeholder is what its template writes for an image, within Frame.
	Placeholder() string
	Frame() (before, after string)
	// Spell returns what the model reads in the placeholder's place.
	Spell(width, height int) (string, error)
}

var errNoSight = errors.New("only a loaded model's tokenizer takes images")

// CheckImage returns why the model cannot be shown an image, as far as the file's header tells.
func (t *Tokenizer) CheckImage(image Image) error {
	_, err := t.spell(image)
	return err
}

func (t *Tokenizer) spell(image Image) (string, error) {
	if t.sight == nil {
		return "", cmp.Or(t.blind, errNoSight)
	}
	p, err := picture.Read(image.Data)
	if err != nil {
		return "", err
	}
	return t.sight.Spell(p.Width, p.Height)
}

// Images returns those of a chat, for [Request.Images], in the order in which its prompt has them.
func (t *Template) Images(chat *Chat) (shown []Image, err error) {
	var all []Image
	for _, m := range chat.Messages {
		all = append(all, m.Images...)
	}
	if all == nil {
		return nil, nil
	}
	prompt, err := t.prompt(chat)
	if err != nil {
		return nil, err
	}
	for _, i := range prompt.Images {
		shown = append(shown, all[i])
	}
	return shown, nil
}

// addImages gives the template's form of a chat the spelling of each image.
func (t *Tokenizer) addImages(to *template.Chat, chat *Chat) error {
	count := 0
	for i, m := range chat.Messages {
		count += len(m.Images)
		if count > maxImages {
			return &ChatError{Field: "Messages", Err: fmt.Errorf("the chat has over %d images; leave out the oldest", maxImages)}
		}
		for j, image := range m.Images {
			spelling, err := t.spell(image)
			if err != nil {
				return &ChatError{Field: "Messages", Err: fmt.Errorf("image %d of message %d: %w", j+1, i+1, err)}
			}
			to.Messages[i].Images = append(to.Messages[i].Images, template.Image{At: image.At, Spelling: spelling})
		}
	}
	if t.sight != nil {
		to.Marks.Token = t.sight.Placeholder()
		to.Marks.Before, to.Marks.After = t.sight.Frame()
	}
	return nil
}
