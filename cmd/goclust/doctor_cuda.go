//go:build !static

package main

import (
	"context"
	"errors"

	"github.com/goclust/goclust/cmd/goclust/internal/doctor"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// surveyGPUs also returns the probe, if this process sees any.
func surveyGPUs() (found doctor.CUDA, _ doctor.GPUProbe) {
	all, err := cuda.Devices()
	if err != nil {
		if !errors.Is(err, driver.ErrAbsent) { // most hosts have none, and want none
			found.Failure = err.Error()
		}
		return found, nil
	}
	for _, g := range all {
		found.Driver = g.Driver
		found.GPUs = append(found.GPUs, doctor.GPU{UUID: g.UUID, Name: g.Name, Capability: g.Capability, MemoryBytes: g.MemoryBytes, Integrated: g.Integrated})
	}
	return found, probeGPU
}

// probeGPU sends a message between each pair of GPUs on a host, to see which way
// it goes. A rank whose GPU fails takes part with the host's memory.
func probeGPU(ctx context.Context, c *ranks.Comm) (doctor.GPURank, error) {
	const bytes = 1 << 20
	self := c.Member(c.Rank())
	found := doctor.GPURank{Rank: self.Rank, Host: self.Host, Paths: make(map[string][]int)}
	buf, direct := ranks.ViewOf(make([]byte, 2*bytes)), func() uint64 { return 0 }
	d, err := cuda.ForRank(ctx, c)
	if _, ofJob := errors.AsType[*ranks.OpError](err); ofJob {
		return found, err
	}
	if err == nil {
		defer d.Close()
		var onGPU ranks.View
		if onGPU, err = cuda.Alloc[byte](d, buf.Len()); err == nil {
			buf, direct = onGPU, func() uint64 { n, _ := elem.SpanOf(onGPU).GPU.Received(); return n }
			found.UUID, found.Ordinal = d.Info().UUID, d.Info().Ordinal
		}
	}
	if err != nil {
		found.Failure = err.Error()
	}
	for peer := range c.Size() {
		if peer == c.Rank() {
			continue
		}
		path, before := "staged over "+c.Link(peer), direct()
		if c.Member(peer).Host == self.Host {
			if _, err := ranks.SendRecv(ctx, c, peer, 0, buf.Slice(0, bytes), peer, 0, buf.Slice(bytes, 2*bytes)); err != nil {
				return found, err
			}
		}
		if direct() > before {
			path = "ipc"
		}
		found.Paths[path] = append(found.Paths[path], c.Member(peer).Rank)
	}
	return found, nil
}
