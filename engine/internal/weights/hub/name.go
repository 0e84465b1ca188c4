package hub

import (
	"fmt"
	"regexp"
	"strings"
)

const prefix = "hf:"

// IsName reports whether model is meant as a hub name, and not as a path.
func IsName(model string) bool { return strings.HasPrefix(model, prefix) }

// modelName is a parsed hf:OWNER/NAME[:FILE-OR-QUANT].
type modelName struct {
	repo     string // OWNER/NAME
	selector string
}

var repoPattern = regexp.MustCompile(`^\w[\w.-]{0,95}/\w[\w.-]{0,95}$`)

func parseName(text string) (modelName, error) {
	repo, selector, selected := strings.Cut(strings.TrimPrefix(text, prefix), ":")
	// The cache writes the slash as "--", so the hub allows that in no name.
	valid := IsName(text) && repoPattern.MatchString(repo) && !strings.Contains(repo, "--") && !strings.Contains(repo, "..")
	if !valid || selected && !isPlainPath(selector) {
		return modelName{}, fmt.Errorf("%.200q is not a hub name; write hf:OWNER/NAME, hf:OWNER/NAME:QUANT or hf:OWNER/NAME:FILE", text)
	}
	return modelName{repo, selector}, nil
}
