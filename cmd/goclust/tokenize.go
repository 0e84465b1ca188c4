package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
)

func tokenizeCommand() *cli.Command {
	return &cli.Command{
		Name:  "tokenize",
		Usage: "print the token ids of standard input",
		Flags: []cli.Flag{
			modelFlag(),
			&cli.BoolFlag{Name: "no-bos", Usage: "add no start token"},
			&cli.BoolFlag{Name: "no-special", Usage: "read the spellings of special tokens as plain text"},
			jsonFlag(),
		},
		Action: tokenize,
	}
}

func tokenize(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "unexpected argument %q; the text comes on standard input", c.Args().First())
	}
	if err := checkModelNamed(c); err != nil {
		return err
	}
	downloads := newDownloadDisplay(c.App.ErrWriter)
	tokenizer, err := engine.OpenTokenizer(c.Context, c.String("model"), &engine.Options{Download: downloads.update})
	downloads.finish()
	if err != nil {
		return err
	}
	text, err := readInput(c.Context, "-")
	if err != nil {
		return err
	}
	ids := tokenizer.Encode(text, &engine.EncodeOptions{NoBOS: c.Bool("no-bos"), NoSpecial: c.Bool("no-special")})
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(append([]int32{}, ids...))
	}
	_, err = fmt.Fprintln(c.App.Writer, strings.Trim(fmt.Sprint(ids), "[]"))
	return err
}
