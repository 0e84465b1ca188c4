package checkpoint

import (
	"time"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// A Summary is what a list of models shows of one's files.
type Summary struct {
	Architecture, Type, Format string
	Parameters, Bytes          int64
	Modified                   time.Time
}

// fileTypes names the values of general.file_type. Most stand for a mix of types.
var fileTypes = map[int64]string{
	0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 7: "Q8_0", 8: "Q5_0", 9: "Q5_1", 10: "Q2_K",
	11: "Q3_K_S", 12: "Q3_K_M", 13: "Q3_K_L", 14: "Q4_K_S", 15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M", 18: "Q6_K",
	19: "IQ2_XXS", 20: "IQ2_XS", 21: "Q2_K_S", 22: "IQ3_XS", 23: "IQ3_XXS", 24: "IQ1_S", 25: "IQ4_NL",
	26: "IQ3_S", 27: "IQ3_M", 28: "IQ2_S", 29: "IQ2_M", 30: "IQ4_XS", 31: "IQ1_M", 32: "BF16",
	36: "TQ1_0", 37: "TQ2_0", 38: "MXFP4_MOE", 39: "NVFP4", 40: "Q1_0", 41: "Q2_0",
}

// Summary is for a checkpoint from [Open] whose tensors have been claimed.
func (c *Checkpoint) Summary() Summary {
	s := Summary{Architecture: c.Architecture, Format: "safetensors"}
	weights := map[dtype.Type]int64{}
	var commonest dtype.Type
	for _, t := range c.tensors {
		n := int64(t.Rows) * int64(t.Cols)
		s.Parameters += n
		weights[t.Type] += n
		if weights[t.Type] > weights[commonest] {
			commonest = t.Type
		}
	}
	s.Type = commonest.String()
	if c.GGUF != nil {
		s.Format = "gguf"
		if number, err := c.GGUF.Int("general.file_type"); err == nil && fileTypes[number] != "" {
			s.Type = fileTypes[number]
		}
	}
	for _, file := range c.WeightFiles() {
		info, err := file.Stat()
		if err != nil {
			continue // reading it will say why
		}
		s.Bytes += info.Size()
		if info.ModTime().After(s.Modified) {
			s.Modified = info.ModTime()
		}
	}
	return s
}
