package main

// ik_llama.cpp's default, -mla 3, is its fastest form of latent attention.
func init() {
	addShape("mistral4-q4_k_m", true)
	for _, shape := range []struct {
		model string
		depth int
	}{{"glm-4.7-flash-q4_k_m", 4096}, {"deepseek-v3-q4_k_m", 2048}} {
		addShape(shape.model, true)
		trials = append(trials,
			trial{model: shape.model, decode: 64, depth: shape.depth, mixture: true},
			trial{model: shape.model, prompt: sweepStep, depth: shape.depth, mixture: true})
	}
}
