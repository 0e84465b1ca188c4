package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
)

func rerankCommand() *cli.Command {
	return &cli.Command{
		Name:        "rerank",
		Usage:       "sort documents by how well they answer a query",
		Description: "It prints a score, a tab and a document on each line, the best first.",
		Flags: encodingFlags("document",
			&cli.StringFlag{Name: "query", Aliases: []string{"q"}, Usage: "the `TEXT` that the documents should answer"},
			&cli.StringFlag{Name: "instruction", DefaultText: "the model's own", Usage: "tell a model such as Qwen3's to judge by `TEXT`"},
			&cli.UintFlag{Name: "top", Base: 10, DefaultText: "all", Usage: "print only the best `N`"},
			jsonFlag(),
		),
		Action: func(c *cli.Context) error {
			if getsPrivateFlags() && !c.IsSet("query") {
				return usageErrorf(c, "give a query with -q")
			}
			return onTexts(c, rerankTexts)
		},
	}
}

type ranked struct {
	Index int     `json:"index"`
	Score float32 `json:"score"`
	Text  string  `json:"text"`
}

func rerankTexts(e *encoding) error {
	var all []ranked
	c := e.c
	err := e.inParts(func(ctx context.Context, texts []string) part {
		got, err := e.model.Rerank(ctx, engine.RerankRequest{
			Query: c.String("query"), Documents: texts, Instruction: c.String("instruction"), Truncate: c.Bool("truncate"),
		})
		return part{got.Tokens, got.Truncated, err, func() error {
			for i, score := range got.Scores {
				all = append(all, ranked{len(all), score, texts[i]})
			}
			return nil
		}}
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.Score, a.Score) })
	if top := c.Uint("top"); top > 0 && top < uint(len(all)) {
		all = all[:top]
	}
	if c.Bool("json") {
		return json.NewEncoder(e.out).Encode(all)
	}
	for _, r := range all {
		fmt.Fprintf(e.out, "%.4f\t%s\n", r.Score, strings.ReplaceAll(r.Text, "\n", " "))
	}
	return nil
}
