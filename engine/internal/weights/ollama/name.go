package ollama

import (
	"regexp"
	"strings"
)

// A name is a model's host, namespace, model and tag, which are also the path of its manifest.
type name [4]string

// No part begins with a dot or has a slash, so none leads out of the folder.
var namePattern = regexp.MustCompile(`^(?:(?:(?:https?://)?(\w[\w.:-]{0,349})/)?(\w[\w-]{0,79})/)?(\w[\w.-]{0,79})(?::(\w[\w.-]{0,79}))?$`)

// parseName reads [[HOST/]NAMESPACE/]MODEL[:TAG].
func parseName(text string) (name, bool) {
	n := name{"registry.ollama.ai", "library", "", "latest"}
	match := namePattern.FindStringSubmatch(text)
	if match == nil {
		return name{}, false
	}
	for i, part := range match[1:] {
		if part != "" {
			n[i] = part
		}
	}
	return n, true
}

// onHub returns the hf: name of a model that Ollama would pull from Hugging Face.
func (n name) onHub() (string, bool) {
	text := "hf:" + n[1] + "/" + n[2]
	if n[3] != "latest" {
		text += ":" + n[3]
	}
	return text, strings.EqualFold(n[0], "hf.co") || strings.EqualFold(n[0], "huggingface.co")
}
