package main

import (
	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
)

// samplingFlags returns a command's own flags and those that steer generation.
func samplingFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.IntFlag{Name: "max-tokens", Aliases: []string{"n"}, Base: 10, DefaultText: "until the model stops", Usage: "generate at most `N` tokens"},
		&cli.Float64Flag{Name: "temp", Value: 0.8, Usage: "sample at temperature `T`; 0 takes the likeliest token"},
		&cli.IntFlag{Name: "top-k", Base: 10, Value: 40, Usage: "sample from the `K` likeliest tokens; 0 for all"},
		&cli.Float64Flag{Name: "top-p", Value: 0.95, Usage: "sample from the fewest tokens that hold probability `P`"},
		&cli.Float64Flag{Name: "min-p", Value: 0.05, Usage: "drop tokens less than `P` times as likely as the best"},
		&cli.Float64Flag{Name: "repeat-penalty", Value: 1, Usage: "discourage the last 64 tokens by a `FACTOR` above 1"},
		&cli.Uint64Flag{Name: "seed", Base: 10, DefaultText: "random", Usage: "sample the same text for the same `N` above 0"},
		&cli.GenericFlag{Name: "stop", Value: new(repeated), Usage: "end before `TEXT`; may be repeated"},
	)
}

func checkSampling(c *cli.Context) error {
	if c.IsSet("max-tokens") && c.Int("max-tokens") < 1 {
		return usageErrorf(c, "-n must be 1 or more; leave it out to go on until the model stops")
	}
	request := samplingRequest(c)
	if err := request.Check(); err != nil {
		return usageErrorf(c, "%v", err)
	}
	return nil
}

// samplingRequest returns a request that lacks only its prompt.
func samplingRequest(c *cli.Context) engine.Request {
	return engine.Request{
		MaxTokens:     c.Int("max-tokens"),
		Stop:          repeatedValues(c, "stop"),
		RepeatPenalty: float32(c.Float64("repeat-penalty")),
		TopK:          c.Int("top-k"),
		TopP:          float32(c.Float64("top-p")),
		MinP:          float32(c.Float64("min-p")),
		Temperature:   float32(c.Float64("temp")),
		Seed:          c.Uint64("seed"),
	}
}

// defaultSamplingFlags returns a server's own flags, and those for requests that say nothing.
func defaultSamplingFlags(own ...cli.Flag) []cli.Flag {
	const byDefault, unless = "the model's, or else the API's", ", unless a request says otherwise"
	return append(own,
		&cli.Float64Flag{Name: "temp", EnvVars: []string{"GOCLUST_TEMP"}, DefaultText: byDefault, Usage: "sample at temperature `T`" + unless},
		&cli.IntFlag{Name: "top-k", EnvVars: []string{"GOCLUST_TOP_K"}, Base: 10, DefaultText: byDefault, Usage: "sample from the `K` likeliest tokens" + unless},
		&cli.Float64Flag{Name: "top-p", EnvVars: []string{"GOCLUST_TOP_P"}, DefaultText: byDefault, Usage: "sample from the fewest tokens that hold probability `P`" + unless},
		&cli.Float64Flag{Name: "min-p", EnvVars: []string{"GOCLUST_MIN_P"}, DefaultText: byDefault, Usage: "drop tokens less than `P` times as likely as the best" + unless},
		&cli.Float64Flag{Name: "repeat-penalty", EnvVars: []string{"GOCLUST_REPEAT_PENALTY"}, DefaultText: byDefault, Usage: "discourage the last 64 tokens by a `FACTOR`" + unless},
	)
}

// setDefaultSampling changes only what a flag or a variable gives.
func setDefaultSampling(c *cli.Context, r *engine.Request) {
	for name, value := range map[string]*float32{"temp": &r.Temperature, "top-p": &r.TopP, "min-p": &r.MinP, "repeat-penalty": &r.RepeatPenalty} {
		if c.IsSet(name) {
			*value = float32(c.Float64(name))
		}
	}
	if c.IsSet("top-k") {
		r.TopK = c.Int("top-k")
	}
}
