package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// An image is a placeholder in its message's text, and so goes wherever that is moved.
// A template that knows images is given the user's as parts, and writes its own token
// for each. The placeholder follows as text, and then only tells their order.
const (
	firstImage = 60_000_000 // which is to become the frame and the token
	firstShown = 70_000_000 // whose token the template has written
)

// An Image is a place in a message's content, and what the model reads there.
type Image struct {
	At       int
	Spelling string // in place of the token
}

// ImageMarks are what a family's own template writes for an image.
type ImageMarks struct{ Before, Token, After string }

func (d *draft) contentOf(m Message, number int) (jinja.Text, error) {
	var parts []jinja.Text
	done := 0
	for _, image := range m.Images {
		if image.At < done || image.At > len(m.Content) {
			return jinja.Text{}, &ChatError{Field: "Messages", Err: fmt.Errorf("the images of message %d must be in order, each At a place in its content", number)}
		}
		if m.Role == "assistant" {
			return jinja.Text{}, &ChatError{Field: "Messages", Err: fmt.Errorf("message %d is the assistant's, and has an image; move that to one from the user", number)}
		}
		parts = append(parts, jinja.Foreign(m.Content[done:image.At]), jinja.Trusted(placeholder(firstImage+len(d.images))))
		d.images, done = append(d.images, image), image.At
	}
	return jinja.Concat(append(parts, jinja.Foreign(m.Content[done:]))...), nil
}

// contentValue is a message's text, or its parts.
func (t *Template) contentValue(d *draft, m turn) any {
	var parts []any
	addText := func(text jinja.Text) {
		if text.String() != "" {
			parts = append(parts, members("type", "text", "text", text))
		}
	}
	done := 0
	for at, number := range placeholders(m.content.String()) {
		if d.imagesAsParts && m.role == "user" && number >= firstImage {
			addText(m.content.Slice(done, at))
			parts, done = append(parts, members("type", "image")), at+placeholderSize
			addText(jinja.Trusted(placeholder(number - firstImage + firstShown)))
		}
	}
	if parts == nil && !t.wantsParts {
		return m.content
	}
	addText(m.content.Slice(done, len(m.content.String())))
	if parts == nil {
		return []any{members("type", "text", "text", "")}
	}
	return parts
}

// writesImages reports whether the template writes a token once for an image part.
func (t *Template) writesImages(token string) bool {
	text, err := t.render(&draft{turns: []turn{says("user", placeholder(firstImage))}, imagesAsParts: true})
	return err == nil && strings.Count(text.String(), token) == 1 && strings.Count(text.String(), placeholder(firstShown)) == 1
}

// spellImages puts each image's spelling into a prompt, and lists their order.
func (p *Prompt) spellImages(images []Image) error {
	var parts []jinja.Text
	done, marks := 0, p.marks
	for at, number := range placeholders(p.text.String()) {
		parts, done = append(parts, p.text.Slice(done, at)), at+placeholderSize
		if number < firstShown {
			parts, number = append(parts, jinja.Trusted(marks.Before+marks.Token+marks.After)), number-firstImage+firstShown
		}
		p.Images = append(p.Images, number-firstShown)
	}
	text := jinja.Concat(append(parts, p.text.Slice(done, len(p.text.String())))...)
	wrong := &ChatError{Field: "Messages", Err: fmt.Errorf("the chat template does not write %s once for each image; use the model's own", marks.Token)}
	if len(p.Images) < len(images) && !p.template.fromCaller || slices.ContainsFunc(p.Images, func(i int) bool { return i < 0 || i >= len(images) }) {
		return wrong
	}
	parts, done = nil, 0
	for at, whole := 0, text.String(); ; at += len(marks.Token) {
		next := strings.Index(whole[at:], marks.Token)
		if next < 0 {
			break
		}
		at += next
		if text.Untrusted(at, at+len(marks.Token)) {
			continue
		}
		if len(parts)/2 == len(p.Images) {
			return wrong
		}
		parts, done = append(parts, text.Slice(done, at), jinja.Trusted(images[p.Images[len(parts)/2]].Spelling)), at+len(marks.Token)
	}
	if len(parts)/2 < len(p.Images) {
		return wrong
	}
	p.text = jinja.Concat(append(parts, text.Slice(done, len(text.String())))...)
	return nil
}
