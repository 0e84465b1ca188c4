package cpu

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/cpu/delta"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// ShortConv implements [backend.Convolver].
func (d *Device) ShortConv(c *backend.Convolution, s backend.DeltaSpan, x, before, after backend.Rows) {
	d.convolve(convolutionJob{c: c, DeltaSpan: s, x: host(x), before: host(before), after: host(after)})
}

// channelSpan is how many channels a thread takes through all the tokens together.
const channelSpan = 512

func (d *Device) convolve(j convolutionJob) {
	j.Device = d
	d.convolution = j
	d.pool.Run(ceilDiv(j.c.Channels, channelSpan), 1+16/(1+j.x.N), &d.convolution)
}

// A convolutionJob convolves x in place. It treats the rows' padding as channels, so that no
// channel's rounding depends on where a rank's part ends.
type convolutionJob struct {
	*Device
	c *backend.Convolution
	backend.DeltaSpan
	x             rows
	before, after rows // factors, if they have any rows
	again         rows // gets the results of as many tokens before x
}

func (j *convolutionJob) Do(worker, lo, hi int) {
	for span := lo; span < hi; span++ {
		first := span * channelSpan
		j.doChannels(worker, first, min(channelSpan, j.x.Stride()-first))
	}
}

func (j *convolutionJob) doChannels(worker, first, width int) {
	c, stride := j.c, j.x.Stride()
	own := func(r rows, t int) []float32 { return r.Data[t*stride+first:][:width] }
	ring := rows{Data: offheap.As[float32](bytesOf(j.State)[c.Offset:][:c.StateBytes()])}
	kept := func(position int) []float32 { return own(ring, (position+c.Kept())%c.Kept()) }
	filter := delta.Filter{Weights: delta.Rows{Data: floatsOf(c.Weights)[first:], Stride: stride}, Channels: width, Taps: c.Taps, Linear: c.Linear}
	if c.Bias.Len > 0 {
		filter.Bias = floatsOf(c.Bias)[first:]
	}
	history := delta.Rows{Data: j.workspace(worker, (c.Taps-1)*width), Stride: width}
	convolve := func(dst, x []float32) {
		j.recurrence.Convolve(delta.Rows{Data: dst}, delta.Rows{Data: x}, history, &filter, 1)
	}

	start := j.Position - j.again.N
	for tap := range c.Taps - 1 {
		copy(history.Data[tap*width:], kept(start-(c.Taps-1)+tap))
	}
	for t := range j.again.N {
		convolve(own(j.again, t), kept(start+t))
	}
	for t := range j.x.N {
		x := own(j.x, t)
		if j.before.N > 0 {
			j.kernels.Weigh(x, x, own(j.before, t), 1)
		}
		if t >= j.x.N-c.Kept() {
			copy(kept(j.Position+t), x)
		}
		convolve(x, x)
		if j.after.N > 0 {
			j.kernels.Weigh(x, x, own(j.after, t), 1)
		}
	}
}
