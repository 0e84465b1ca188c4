package schema

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

type object = orderedjson.Object

// A place is a value within a schema's text.
type place struct {
	value    any
	parent   *place
	name     string
	children map[string]*place
	resource *place // the nearest that has an identifier, or the root
	base     *url.URL
	term     *term
}

func (p *place) String() string {
	if p == nil || p.parent == nil {
		return "#"
	}
	return fmt.Sprintf("%s/%.64s", p.parent, p.name)
}

// each returns the members of an object, or the items of an array.
func (p *place) each() (all []*place) {
	switch v := p.value.(type) {
	case object:
		for _, m := range v {
			all = append(all, p.children[m.Key])
		}
	case []any:
		for i := range v {
			all = append(all, p.children[strconv.Itoa(i)])
		}
	}
	return all
}

// A document is a schema's text, in which references can be followed.
type document struct {
	root  *place
	named map[string]*place // by URL, with an anchor as its fragment
}

// maxURL bounds an identifier, which is copied for each that is relative to it.
const maxURL = 1024

func newDocument(value any) *document {
	d := &document{root: &place{value: value, base: &url.URL{Scheme: "schema", Path: "/"}}}
	d.root.resource = d.root
	d.named = map[string]*place{d.root.base.String(): d.root}
	d.index(d.root)
	return d
}

func (d *document) index(p *place) {
	add := func(name string, value any) {
		if p.children == nil {
			p.children = map[string]*place{}
		}
		p.children[name] = &place{value: value, parent: p, name: name, resource: p.resource}
		d.index(p.children[name])
	}
	switch v := p.value.(type) {
	case object:
		d.identify(p, v)
		for _, m := range v {
			add(m.Key, m.Value)
		}
	case []any:
		for i, item := range v {
			add(strconv.Itoa(i), item)
		}
	}
}

func (d *document) identify(p *place, s object) {
	if slices.Contains([]string{"const", "default", "example"}, p.name) || p.parent != nil && (p.parent.name == "enum" || p.parent.name == "examples") {
		return // it is data
	}
	for _, keyword := range [][2]string{{"id", ""}, {"$id", ""}, {"$anchor", "#"}, {"$dynamicAnchor", "#"}} {
		value, _ := s.Get(keyword[0])
		name, ok := value.(string)
		if !ok {
			continue
		}
		id, err := p.resource.base.Parse(keyword[1] + name)
		if err != nil || len(id.String()) > maxURL {
			continue
		}
		if d.named[id.String()] == nil {
			d.named[id.String()] = p
		}
		if id.Fragment == "" && d.named[id.String()] == p {
			p.resource, p.base = p, id
		}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns the place that a reference at from leads to.
func (d *document) resolve(from *place, reference string) (*place, error) {
	target, err := from.resource.base.Parse(reference)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	pointer := target.Fragment
	if pointer != "" && pointer[0] != '/' {
		return found(d.named[target.String()])
	}
	target.Fragment = ""
	resource := d.named[target.String()]
	if resource == nil {
		return nil, errors.New("it is not within the schema; copy what it names into $defs")
	}
	if p := resource.follow(pointer); p != nil || reference[0] != '#' {
		return found(p)
	}
	return found(d.root.follow(pointer)) // as was meant by those who use id as a mere label
}

func found(p *place) (*place, error) {
	if p == nil {
		return nil, errors.New("it leads nowhere")
	}
	return p, nil
}

func (p *place) follow(pointer string) *place {
	for _, step := range strings.Split(pointer, "/")[1:] {
		p = p.children[pointerEscapes.Replace(step)]
		if p == nil {
			break
		}
	}
	return p
}
