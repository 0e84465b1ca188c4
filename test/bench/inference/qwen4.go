package main

// flashNext needs a newer llama.cpp than the tests do.
const flashNext = "qwen3.8-flash-q4_k_m"

func init() {
	addShape(flashNext, true)
	trials = append(trials, trial{model: flashNext, decode: 64, depth: 4096, mixture: true}, trial{model: flashNext, prompt: sweepStep, depth: 4096, mixture: true})
}
