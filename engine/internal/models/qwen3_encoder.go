package models

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// Qwen3's embedding model gives the last hidden state of a text. Its reranker is asked
// whether a document suits a query, and gives the probability of "yes" against "no".
var _ = register(family{
	gguf: "qwen3", classes: []string{"Qwen3ForCausalLM", "Qwen3Model", "Qwen3ForSequenceClassification"}, encodes: true, defaults: qwen3.defaults,
	within: qwen3, claims: func(s *settings) bool {
		return s.size(poolingKey, 0, -1, maxLength) > 0 || s.hasModule("Pooling") || isQwenReranker(s)
	},
	describe: func(d *decoder) {
		d.addModelPrefix()
		qwen3.describe(d)
		d.beginEncoding()
		d.checkActivation()
		if !d.flag(key{gguf: "attention.causal"}, true) {
			d.fail(errBidirectional)
		}
		d.Encoding.After = nn.Chain{d.norm("output_norm", "model.norm")}
		if isQwenReranker(d.settings) {
			addQwenJudge(d)
			return
		}
		d.addEmbedding()
		if d.GGUF != nil {
			d.Encoding.End = "<|endoftext|>" // the first files left it to the caller
		}
	},
})

var rerankerName = regexp.MustCompile(`(?i)rerank`)

// isQwenReranker may have only a folder's name to go by: its files are those of a chat model.
func isQwenReranker(s *settings) bool {
	if s.GGUF != nil {
		return s.size(poolingKey, 0, -1, maxLength) == ggufRanking
	}
	return s.classifies() || s.hasModule("LogitScore") || rerankerName.MatchString(s.Name) && !s.hasModule("Pooling")
}

// The reranker was trained on this prompt.
const (
	qwenInstruction = "Given a web search query, retrieve relevant passages that answer the query"
	qwenQuestion    = "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct provided. " +
		"Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n" +
		"<|im_start|>user\n<Instruct>: {instruction}\n<Query>: {query}\n<Document>: {document}<|im_end|>\n" +
		"<|im_start|>assistant\n<think>\n\n</think>\n\n"
)

func addQwenJudge(d *decoder) {
	e, judge, answers := d.Encoding, nn.Weight("cls.output", "score"), 2
	e.Ranks, e.Probability, e.Template, e.Instruction = true, true, qwenQuestion, qwenInstruction
	switch {
	case d.GGUF != nil:
		template, err := gguf.Optional(d.GGUF.String, "tokenizer.chat_template.rerank", qwenQuestion)
		d.fail(err)
		if _, rest, _ := strings.Cut(template, "{query}"); !strings.Contains(rest, "{document}") {
			d.fail(checkpoint.Damaged("the model's template for reranking has no {query} and then {document}"))
		}
		e.Template, answers = strings.Replace(template, qwenInstruction, "{instruction}", 1), d.bounded(key{gguf: "labels"}, d.rowsOf(judge, key{}, 1), 1, 2)
	case d.classifies():
		d.checkOneLabel()
		answers = 1
	default:
		output := nn.OutputName
		if !d.hasTensor(output) {
			output = nn.EmbeddingName
		}
		yes, no, err := findYesAndNo(d.Folder())
		d.fail(cmp.Or(err, d.PickRows(output.Folder, judge.Folder, yes, no)))
		checkLogitScore(d, yes, no)
	}
	d.pool(nn.PoolLast)
	d.project(judge, answers, false)
}

// checkLogitScore refuses a reranker with other answers, which was also trained on another question.
func checkLogitScore(d *decoder, yes, no int) {
	for _, m := range d.modulesOf("LogitScore") {
		var answers struct {
			Yes int `json:"true_token_id"`
			No  int `json:"false_token_id"`
		}
		d.readModule(m, &answers)
		if answers.Yes != yes || answers.No != no {
			d.fail(unsupported(`the model scores other answers than "yes" against "no"`))
		}
	}
}

func findYesAndNo(dir string) (yes, no int, _ error) {
	vocab, err := tokenizer.FromFolder(dir)
	if err != nil {
		return 0, 0, err
	}
	yeses, noes := vocab.Encode("yes", tokenizer.Options{}), vocab.Encode("no", tokenizer.Options{})
	if len(yeses) != 1 || len(noes) != 1 {
		return 0, 0, errors.New(`the reranker has no tokens for "yes" and "no"; use the tokenizer that came with it`)
	}
	return int(yeses[0]), int(noes[0]), nil
}
