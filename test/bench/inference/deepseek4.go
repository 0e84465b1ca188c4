package main

func init() {
	const model = "deepseek-v4-mxfp4"
	addShape(model, true)
	trials = append(trials, trial{model: model, decode: 64, depth: 4096, mixture: true}, trial{model: model, prompt: sweepStep, depth: 4096, mixture: true})
}
