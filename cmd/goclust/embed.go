package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/plural"
	"github.com/goclust/goclust/internal/sys/textfile"
)

func embedCommand() *cli.Command {
	return &cli.Command{
		Name:        "embed",
		Usage:       "turn texts into vectors",
		Description: "It prints a JSON array for each text, one to a line.",
		Flags: encodingFlags("text",
			&cli.StringFlag{Name: "prompt-name", Usage: "put the model's prompt of this `NAME`, such as query, before each text"},
			&cli.IntFlag{Name: "dimensions", Base: 10, DefaultText: "all", Usage: "keep the first `N` numbers of each vector"},
			&cli.BoolFlag{Name: "normalize", Usage: "give each vector a length of 1, even if the model does not"},
		),
		Action: func(c *cli.Context) error { return onTexts(c, embedTexts) },
	}
}

func encodingFlags(noun string, own ...cli.Flag) []cli.Flag {
	return modelFlags(contextFlag("the model's own, up to 8192"), slices.Concat([]cli.Flag{
		&cli.GenericFlag{Name: "prompt", Aliases: []string{"p"}, Value: new(repeated), Usage: "take `TEXT` as one " + noun + "; may be repeated"},
		&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read a " + noun + " from each line of `FILE`, or - for standard input"},
	}, own, []cli.Flag{truncateFlag("cut a text that is too long for the model, where that would be an error")})...)
}

func truncateFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "truncate", EnvVars: []string{"GOCLUST_TRUNCATE"}, Usage: usage}
}

// An encoding is a command's texts on their way through a model.
type encoding struct {
	c           *cli.Context
	model       *engine.Model
	texts       []string
	description string
	out         *bufio.Writer
}

func getsPrivateFlags() bool { return ownPlace().Rank == 0 }

func onTexts(c *cli.Context, work func(*encoding) error) error {
	if getsPrivateFlags() && c.IsSet("prompt") == c.IsSet("file") {
		return usageErrorf(c, "give the texts with either -p or -f")
	}
	var texts []string
	read := func(c *cli.Context) (_ string, err error) {
		texts, err = readTexts(c)
		return "", err
	}
	return onModel(c, read, func(c *cli.Context, m *engine.Model, _, description string) error {
		e := &encoding{c, m, texts, description, bufio.NewWriter(c.App.Writer)}
		return cmp.Or(work(e), e.out.Flush())
	})
}

func readTexts(c *cli.Context) ([]string, error) {
	if !c.IsSet("file") {
		for _, text := range repeatedValues(c, "prompt") {
			if _, err := textfile.Text([]byte(text)); err != nil {
				return nil, fmt.Errorf("--prompt: %w", err)
			}
		}
		return repeatedValues(c, "prompt"), nil
	}
	lines, err := readPlainText(c.Context, c.String("file"), maxCorpus)
	if lines == "" {
		return nil, cmp.Or(err, errors.New("the file has no texts; put one on each line"))
	}
	return strings.Split(lines, "\n"), err
}

// A part is the outcome of one call.
type part struct {
	tokens, truncated int
	err               error
	take              func() error // is called for the parts in their order
}

// inParts has a few calls under way at once, so that the ranks compute while this one tokenises and prints.
func (e *encoding) inParts(call func(ctx context.Context, texts []string) part) error {
	const atOnce, forEachRank = 3, 64
	size := max(1, min(forEachRank*len(e.model.Placement().Shares), engine.MaxInputs, engine.MaxInputTokens/e.model.Info().Context))
	ctx, cancel := context.WithCancel(e.c.Context)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer cancel()
	start, log, tokens, truncated := time.Now(), e.c.App.ErrWriter, 0, 0
	var underWay []chan part
	for first, next := 0, 0; first < len(e.texts); first += size {
		for ; next < len(e.texts) && len(underWay) < atOnce; next += size {
			outcome, texts := make(chan part, 1), e.texts[next:min(len(e.texts), next+size)]
			calls.Go(func() { outcome <- call(ctx, texts) })
			underWay = append(underWay, outcome)
		}
		p := <-underWay[0]
		if fault, ok := errors.AsType[*engine.InputError](p.err); ok && fault.Index >= 0 {
			return fmt.Errorf("text %d: %s", first+fault.Index+1, strings.Replace(fault.Err.Error(), "ask to truncate", "give --truncate", 1))
		} else if p.err != nil {
			return p.err
		}
		if first == 0 {
			fmt.Fprintln(log, e.description)
		}
		if err := p.take(); err != nil {
			return err
		}
		underWay, tokens, truncated = underWay[1:], tokens+p.tokens, truncated+p.truncated
	}
	if err := e.out.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(log, "%s of %s, %.1f a second", plural.Of(len(e.texts), "text"), plural.Of(tokens, "token"), float64(len(e.texts))/time.Since(start).Seconds())
	if truncated > 0 {
		fmt.Fprintf(log, "; %d cut to %d tokens", truncated, e.model.Info().Context)
	}
	fmt.Fprintln(log)
	return nil
}

func embedTexts(e *encoding) error {
	c := e.c
	return e.inParts(func(ctx context.Context, texts []string) part {
		got, err := e.model.Embed(ctx, engine.EmbedRequest{
			Texts: texts, Prompt: c.String("prompt-name"), Truncate: c.Bool("truncate"), Dimensions: c.Int("dimensions"), Normalize: c.Bool("normalize"),
		})
		return part{got.Tokens, got.Truncated, err, func() error {
			for _, vector := range got.Vectors {
				line, err := json.Marshal(vector)
				if err != nil {
					return err
				}
				if _, err := e.out.Write(append(line, '\n')); err != nil {
					return err
				}
			}
			return nil
		}}
	})
}
