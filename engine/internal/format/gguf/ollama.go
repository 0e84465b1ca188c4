package gguf

import "slices"

// IsOllamaGemma3 reports whether the file is a Gemma 3 from Ollama's converter,
// which leaves things to its engine that llama.cpp's converter writes down.
func (f *File) IsOllamaGemma3() bool {
	if f.metadata["general.architecture"] != "gemma3" {
		return false
	}
	onlyInOllama := []string{
		"gemma3.mm.tokens_per_image", "gemma3.rope.global.freq_base", "gemma3.rope.local.freq_base",
		"tokenizer.ggml.add_padding_token", "tokenizer.ggml.add_unknown_token",
	}
	return slices.ContainsFunc(onlyInOllama, f.Has) || !f.Has("gemma3.attention.layer_norm_rms_epsilon")
}
