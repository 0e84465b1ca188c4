package llamacpp

import (
	"cmp"
	"math"
	"slices"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// readRerank takes Jina's form or, with "texts", that of Hugging Face's TEI.
func readRerank(x *dialect.Exchange) (*dialect.Job, error) {
	name, scoreName, asTEI := "documents", "relevance_score", x.Has("texts")
	if asTEI {
		name, scoreName = "texts", "score"
	}
	x.Require("query", name)
	r := engine.RerankRequest{Query: x.Text("query"), Documents: x.Texts(name)}
	if len(r.Documents) == 0 {
		x.Invalid(name, "the array is empty; send at least one text")
	}
	top, withTexts := x.Integer("top_n", math.MaxInt32, 0, math.MaxInt32), asTEI && x.Flag("return_text", false)
	return x.Rerank(r, name, func(got engine.Ranking) any {
		order := make([]int, len(got.Scores))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(got.Scores[b], got.Scores[a]) })
		results := []object{}
		for _, i := range order[:min(top, len(order))] {
			result := object{"index": i, scoreName: got.Scores[i]}
			if withTexts {
				result["text"] = r.Documents[i]
			}
			results = append(results, result)
		}
		if asTEI {
			return results
		}
		return object{"object": "list", "model": x.Model.Name, "results": results, "usage": object{"prompt_tokens": got.Tokens, "total_tokens": got.Tokens}}
	})
}
