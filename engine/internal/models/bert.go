package models

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// RoBERTa and XLM-RoBERTa are BERT, with positions that begin after the padding token's.
var _ = register(family{
	gguf: "bert", types: []string{"bert", "roberta", "xlm-roberta", "camembert"}, encodes: true,
	classes: []string{
		"BertModel", "BertForMaskedLM", "BertForPreTraining", "BertForSequenceClassification",
		"RobertaModel", "RobertaForMaskedLM", "RobertaForSequenceClassification",
		"XLMRobertaModel", "XLMRobertaForMaskedLM", "XLMRobertaForSequenceClassification",
		"CamembertModel", "CamembertForMaskedLM", "CamembertForSequenceClassification",
	},
	defaults: `{"max_position_embeddings": 512, "layer_norm_eps": 1e-12, "type_vocab_size": 2, "pad_token_id": 1}`,
	describe: func(d *decoder) {
		renameBERT(d, bertNames)
		layers := beginBERT(d)
		d.ignoreAll(key{folder: "pooler_ embedding_size"}) // as transformers does
		addBERTPositions(d)
		attention := bertAttention(d)
		attention.Biases = true
		network := nn.FeedForward{Hidden: d.size(hiddenKey, required, 1, maxLength), Activation: bertActivation(d), Names: networkNames("", "mlp"), Biases: true}
		network.Names.Gate = nn.Name{}
		for range layers {
			addPostNormed(d, nn.Residual{attention, nn.BiasOf(nn.AttentionOutName)}, network)
		}
		finishBERT(d)
	},
})

var bertNames = strings.NewReplacer(
	"encoder.layer.", "model.layers.",
	"attention.self.query", "self_attn.q_proj", "attention.self.key", "self_attn.k_proj", "attention.self.value", "self_attn.v_proj",
	"attention.output.dense", "self_attn.o_proj", "attention.output.LayerNorm", "post_attention_layernorm",
	"intermediate.dense", "mlp.up_proj", "output.dense", "mlp.down_proj", "output.LayerNorm", "post_mlp_layernorm",
)

// bertEnds are the same in BERT's kin. RoBERTa's classifier is BERT's pooler and classifier.
var bertEnds = strings.NewReplacer(
	"embeddings.word_embeddings", "model.embed_tokens", "embeddings.position_embeddings", "model.embed_positions",
	"embeddings.token_type_embeddings", "model.embed_types", ".gamma", ".weight", ".beta", ".bias",
	"classifier.dense", "pooler.dense", "classifier.out_proj", "classifier",
)

var poolerName, classifierName = nn.Weight("cls", "pooler.dense"), nn.Weight("cls.output", "classifier")

// renameBERT also leaves out the heads that only training uses.
func renameBERT(d *decoder, own *strings.Replacer) {
	ranks, isBERT := d.classifies(), d.text(key{folder: "model_type"}, "") == "bert"
	d.renameFolder(func(name string) string {
		if part, rest, _ := strings.Cut(name, "."); slices.Contains([]string{"bert", "roberta", "nomic_bert"}, part) {
			name = rest
		}
		part, _, _ := strings.Cut(name, ".")
		if part == "cls" || part == "lm_head" || part == "pooler" && (!ranks || !isBERT) {
			return ""
		}
		return bertEnds.Replace(own.Replace(name))
	})
}

func beginBERT(d *decoder) int {
	layers := d.layerCount()
	d.Width = d.size(key{"embedding_length", "hidden_size"}, required, 1, maxLength)
	d.Context = d.size(contextKey, required, 1, maxLength)
	d.epsilon = d.factor(key{"attention.layer_norm_epsilon", "layer_norm_eps"}, required, math.SmallestNonzeroFloat32, 1)
	d.Vocab = d.rowsOf(nn.EmbeddingName, key{"vocab_size", "vocab_size"}, 1)
	d.beginEncoding()
	d.Encoding.Types = d.rowsOf(nn.TypesName, key{folder: "type_vocab_size"}, 0)
	d.Encoding.Before = nn.Chain{d.postNorm("token_embd_norm", "embeddings.LayerNorm")}
	if d.flag(key{"attention.causal", "is_decoder"}, false) {
		d.fail(unsupported("the model is a BERT that attends only backward"))
	}
	return layers
}

// rowsOf returns those of a table, which a config declares and a GGUF file only has.
func (d *decoder) rowsOf(table nn.Name, declared key, least int) int {
	if d.GGUF == nil {
		return d.size(declared, required, least, maxLength)
	}
	rows := 0
	if shape, ok := d.Checkpoint.Shape(table.GGUF); ok {
		rows = append([]int{1}, shape...)[len(shape)-1]
	}
	return d.bounded(key{gguf: "rows of " + table.GGUF}, rows, least, maxLength)
}

func addBERTPositions(d *decoder) {
	if kind := d.text(key{folder: "position_embedding_type"}, "absolute"); kind != "absolute" {
		d.fail(unsupported("the model has %.40q positions", kind))
	}
	rows := d.rowsOf(nn.PositionsName, contextKey, 1)
	if d.GGUF == nil && d.text(key{folder: "model_type"}, "") != "bert" { // GGUF's converter has cut these off
		unused := 1 + d.size(key{folder: "pad_token_id"}, required, 0, rows-2)
		name := nn.PositionsName.Folder
		d.fail(d.Divide(name, []int{rows, d.Width}, checkpoint.Piece{Name: "padding", Rows: unused}, checkpoint.Piece{Name: name, Rows: rows - unused}))
		d.Skip("padding")
		rows -= unused
	}
	d.Encoding.Positions, d.Context = rows, min(d.Context, rows)
}

func bertAttention(d *decoder) nn.Attention {
	heads := d.heads()
	if d.Width%heads != 0 {
		d.fail(checkpoint.Damaged("%d heads cannot share a width of %d evenly", heads, d.Width))
	}
	dim := d.bounded(key{"attention.key_length", "head_dim"}, d.Width/heads, 1, maxHeadDim)
	d.expect("attention.head_count_kv", heads)
	d.expect("attention.key_length", dim)
	d.expect("attention.value_length", dim)
	return nn.Attention{Heads: heads, KVHeads: heads, HeadDim: dim, Scale: inverseRoot(float32(dim)), Bidirectional: true}
}

func bertActivation(d *decoder) backend.Activation {
	switch name := d.text(key{folder: "hidden_act"}, "gelu"); name {
	case "gelu_new", "gelu_pytorch_tanh":
		return backend.GELU
	case "gelu":
	default:
		d.fail(unsupported("the model's activation is %.40q", name))
	}
	return backend.ExactGELU
}

func (d *decoder) postNorm(gguf, folder string) nn.LayerNorm {
	return nn.LayerNorm{Name: nn.Weight(gguf, folder), Epsilon: d.epsilon, Biased: true, InPlace: true}
}

// addPostNormed adds a layer that normalises the stream itself, after each half.
func addPostNormed(d *decoder, attention nn.Residual, network nn.Block) {
	d.add(
		attention, d.postNorm("attn_output_norm", "post_attention_layernorm"),
		nn.Residual{network}, d.postNorm("layer_output_norm", "post_mlp_layernorm"),
	)
}

// finishBERT adds a cross-encoder's head, or else the pooling.
func finishBERT(d *decoder) {
	hasPooler, hasClassifier := d.hasTensor(poolerName), d.hasTensor(classifierName)
	switch {
	case d.GGUF == nil && d.classifies():
		d.checkOneLabel()
	case d.GGUF == nil || !hasPooler && !hasClassifier:
		d.addEmbedding()
		return
	case !hasPooler || !hasClassifier:
		d.fail(errors.New("the file has only half of a cross-encoder's head, since its converter left the pooler out, and would score wrongly; use the model's Hugging Face folder"))
	case d.Encoding.Types == 0: // DistilBERT, whose head has another activation
		d.fail(unsupported("the model is a cross-encoder without types of tokens"))
	}
	d.Encoding.Ranks = true
	d.pool(nn.PoolFirst)
	d.project(poolerName, d.Width, true)
	d.Encoding.After = append(d.Encoding.After, nn.Tanh{})
	d.project(classifierName, 1, true)
}
