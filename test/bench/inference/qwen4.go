package main

func init() {
	const model = "qwen3.8-flash-q4_k_m"
	addShape(model, true)
	trials = append(trials, trial{model: model, decode: 64, depth: 8192, mixture: true}, trial{model: model, prompt: sweepStep, depth: 8192, mixture: true})
}
