package models

import (
	"math"
	"math/big"
	"regexp"
	"slices"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

// nGramTensors are those of a folder that hold the table and the constants of its hash.
var nGramTensors = regexp.MustCompile(`\.ple\.ple_embedding\.(layer_multipliers|ngram_heads_(offsets|vocab_sizes)|ngram_embedding\.(weight_scale|(shard_\d+\.)?weight))$`)

const (
	maxGram      = len(nn.Preceding{}) + 1
	maxGramHeads = 64 // for each length
	maxTableRows = math.MaxInt32
	nGramsModule = ".ple.ple_embedding."
)

// nGrams gives the model those of Qwen3.8-Flash-Next. It returns the layer that takes them
// in, or -1, and the block that does so.
func (d *decoder) nGrams(layers int) (layer int, input nn.Block) {
	longest := d.size(key{"ple.ngram_size", "ngram_size"}, 3, 2, maxGram)
	heads := (longest - 1) * d.size(key{"ple.heads_per_ngram", "heads_per_ngram"}, 8, 1, maxGramHeads)
	input = nn.NGramInput{
		KeyNorm: d.norm("ple_norm_key", "ple.norm_key"), QueryNorm: d.norm("ple_norm_query", "ple.norm_query"), ConvNorm: d.norm("ple_norm_conv", "ple.norm_conv"),
		Taps: d.size(key{"ple.conv_kernel", "ple_conv_kernel_size"}, 4, 1, maxTaps),
	}
	width := d.size(key{folder: "ple_embed_dim"}, d.Width, 1, maxLength)
	d.ignore(key{gguf: "ple.image_token_id"})
	listed := d.integers(key{"ple.layers", "ple_layer_ids"})
	if len(listed) > 1 {
		d.fail(unsupported("the model has n-gram tables for %d layers", len(listed)))
	}
	if len(listed) == 0 || d.err != nil {
		return -1, nil
	}
	if d.GGUF != nil {
		d.NGrams = d.nGramsOfGGUF(longest, heads)
	} else {
		d.NGrams, listed[0] = d.nGramsOfFolder(longest, heads, width), listed[0]-1
	}
	for _, h := range d.NGrams.Heads {
		if h.First < 0 || h.Rows < 1 || h.Rows > int64(d.NGrams.Rows)-h.First {
			d.fail(checkpoint.Damaged("a head has %d rows from %d on, of an n-gram table of %d", h.Rows, h.First, d.NGrams.Rows))
		}
	}
	return d.bounded(key{"ple.layers", "ple_layer_ids"}, int(listed[0]), 0, layers-1), input
}

func (d *decoder) nGramsOfGGUF(longest, heads int) nn.NGrams {
	list := func(name string, n int) []int64 {
		values := d.integers(key{gguf: name})
		if len(values) != n {
			d.fail(checkpoint.Damaged("%s lists %d numbers, not %d", d.prefix+name, len(values), n))
			return make([]int64, n)
		}
		return values
	}
	g := nn.NGrams{
		Multipliers: list("ple.layer_multipliers", longest), Heads: nGramHeads(list("ple.head_offsets", heads), list("ple.head_vocab_sizes", heads)),
		Dim: d.size(key{gguf: "embedding_length_per_layer_input"}, required, 1, maxLength/heads),
		End: int32(d.size(key{gguf: "ple.eos_token_id"}, required, 0, maxLength)),
	}
	const name = "per_layer_token_embd.weight"
	if shape, _ := d.Checkpoint.Shape(name); len(shape) == 2 {
		g.Rows = shape[0]
	} else {
		d.fail(checkpoint.Damaged("tensor %s is missing, or is no matrix", name))
	}
	d.fail(d.Rename(name, nn.NGramTableName.GGUF))
	return g
}

func nGramHeads(firsts, rows []int64) (heads []nn.NGramHead) {
	for i, first := range firsts {
		heads = append(heads, nn.NGramHead{First: first, Rows: rows[i]})
	}
	return heads
}

// nGramsOfFolder works out the constants from the config, as transformers does. Those in the folder replace them.
func (d *decoder) nGramsOfFolder(longest, heads, width int) nn.NGrams {
	stored := func(name string, worked []int64) []int64 {
		values, err := d.Integers(nGramsModule+name, len(worked))
		d.fail(err)
		if !slices.ContainsFunc(values, func(n int64) bool { return n != 0 }) { // a plan may have only headers
			return worked
		}
		return values
	}
	sizes, firsts, rows := primesFrom(d.size(key{folder: "ngram_vocab_size_base"}, 20_000_000, 1, maxTableRows/heads), heads), make([]int64, heads), 0
	for i, size := range sizes {
		firsts[i], rows = int64(rows), rows+int(size)
	}
	unit := d.size(key{folder: "make_ngram_vocab_size_divisible_by"}, 128, 1, maxLength)
	if width%heads != 0 {
		d.fail(checkpoint.Damaged("%d heads cannot share n-gram embeddings of %d evenly", heads, width))
	}
	d.fail(d.OfferTable(nGramsModule+"ngram_embedding", nn.NGramTableName.Folder))
	return nn.NGrams{
		Multipliers: stored("layer_multipliers", hashMultipliers(d.size(key{folder: "seed"}, 1234, 0, math.MaxInt32), d.Vocab, longest)),
		Heads:       nGramHeads(stored("ngram_heads_offsets", firsts), stored("ngram_heads_vocab_sizes", sizes)),
		Rows:        (rows + unit - 1) / unit * unit, Dim: width / heads, End: d.firstEndToken(),
	}
}

func (d *decoder) firstEndToken() int32 {
	k := key{folder: "eos_token_id"}
	if text := d.Config[k.folder]; len(text) == 0 || text[0] != '[' {
		return int32(d.size(k, required, 0, maxLength))
	}
	return int32(d.bounded(k, int(append(d.integers(k), required)[0]), 0, maxLength))
}

func primesFrom(least, n int) (primes []int64) {
	for candidate := int64(least); len(primes) < n; candidate++ {
		if big.NewInt(candidate).ProbablyPrime(0) { // which is exact at this size
			primes = append(primes, candidate)
		}
	}
	return primes
}

// hashMultipliers draws odd numbers by SplitMix64. Their products with tokens fit 63 bits.
func hashMultipliers(seed, vocab, n int) (multipliers []int64) {
	const gamma = 0x9e3779b97f4a7c15
	for i := range uint64(n) {
		x := uint64(seed) + gamma*(i+2)
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		multipliers = append(multipliers, int64(2*((x^x>>31)%uint64(math.MaxInt64/int64(vocab)/2))+1))
	}
	return multipliers
}
