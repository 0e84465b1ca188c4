package models

import (
	"encoding/json"
	"math"

	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/nn"
)

const maxTaps = 16

// recurrentLayers says of each layer whether it is of a kind other than attention. GGUF
// gives such a layer no keys and values. Where a folder has no list, it is what usual says.
func (d *decoder) recurrentLayers(layers int, kind string, usual func(layer int) bool) []bool {
	if d.GGUF != nil {
		kvHeads := d.sizes(kvHeadsKey, layers, 1, 0, maxHeads)
		usual = func(layer int) bool { return kvHeads[layer] == 0 }
	}
	return d.layerKinds(layers, kind, "", usual)
}

// mambaKeys are a config's names for the settings of Mamba-2.
type mambaKeys struct{ heads, groups, stateDim, taps, biased string }

// mamba returns a Mamba-2 block. In a folder, inner returns the values of all its heads together.
func (d *decoder) mamba(keys mambaKeys, inner func(heads int) int) nn.Mamba {
	m := nn.Mamba{
		Heads:    d.size(key{"ssm.time_step_rank", keys.heads}, required, 1, maxHeads),
		Groups:   d.size(key{"ssm.group_count", keys.groups}, required, 1, maxHeads),
		StateDim: d.size(key{"ssm.state_size", keys.stateDim}, required, 1, maxHeadDim),
		Taps:     d.size(key{"ssm.conv_kernel", keys.taps}, required, 1, maxTaps),
		Biased:   d.flag(key{folder: keys.biased}, true),
		Epsilon:  d.epsilon, Converted: d.GGUF != nil,
	}
	values := required
	if d.GGUF == nil {
		values = inner(m.Heads)
	} else {
		m.Biased = d.shapeInAnyLayer("ssm_conv1d.bias") != nil
	}
	values = d.size(key{gguf: "ssm.inner_size"}, values, m.Heads, m.Heads*maxHeadDim)
	m.HeadDim = values / m.Heads
	if values%m.Heads != 0 || m.Heads%m.Groups != 0 {
		d.fail(checkpoint.Damaged("%d values cannot form %d equal heads in %d equal groups", values, m.Heads, m.Groups))
	}
	m.LeastStep, m.MostStep = d.stepLimits()
	return m
}

// stepLimits returns those that training applied. time_step_min and time_step_max are
// no limits: they only say how a bias was drawn before training.
func (d *decoder) stepLimits() (least, most float32) {
	const name = "time_step_limit"
	limits := []limit{0, math.MaxFloat32}
	d.decode(name, &limits)
	switch {
	case limits == nil:
		return 0, math.MaxFloat32
	case len(limits) != 2 || limits[0] < 0 || limits[0] > limits[1] || limits[0] == math.MaxFloat32:
		d.fail(checkpoint.Damaged("%s is not a least and a greatest step", name))
		return 0, 0
	}
	return float32(limits[0]), float32(limits[1])
}

// A limit is a number, or infinity as transformers spells it.
type limit float32

func (l *limit) UnmarshalJSON(text []byte) error {
	var special struct {
		Name string `json:"__float__"`
	}
	value := math.Inf(1)
	if json.Unmarshal(text, &special) != nil || special.Name != "Infinity" {
		if err := json.Unmarshal(text, &value); err != nil {
			return err
		}
	}
	*l = limit(min(value, math.MaxFloat32))
	return nil
}
