package hostfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// isJSON tells JSON from a first line that is an IPv6 address in brackets.
func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, "["); ok {
		return strings.IndexAny(strings.TrimSpace(rest), `{"]`) == 0
	}
	return strings.HasPrefix(text, "{")
}

// jsonHost is a host as MLX writes it, or a plain string.
type jsonHost struct {
	SSH   string `json:"ssh"`
	Slots any    `json:"slots"`
}

func (h *jsonHost) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &h.SSH)
	}
	type fields jsonHost
	return json.Unmarshal(data, (*fields)(h))
}

// addJSON takes a list of hosts, bare or under the key "hosts".
func (b *builder) addJSON(text string) error {
	if len(text) > maxListSize {
		return errLongList
	}
	var file struct {
		Hosts []jsonHost `json:"hosts"`
	}
	var into any = &file.Hosts
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		into = &file
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: bad JSON: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
		}
		return errors.New(`the JSON is not a list of hosts such as [{"ssh": "node1"}]`)
	}
	for i, host := range file.Hosts {
		if err := b.addJSONHost(host); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return nil
}

func (b *builder) addJSONHost(host jsonHost) error {
	name := strings.TrimSpace(host.SSH)
	if name == "" {
		return errors.New(`the key "ssh" must name a host`)
	}
	var opts options
	if host.Slots != nil {
		if err := opts.set(fmt.Sprint("slots=", host.Slots)); err != nil {
			return err
		}
	}
	return b.addPattern(name, opts)
}
