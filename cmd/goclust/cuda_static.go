//go:build static

package main

import (
	"context"
	"errors"
	"io"

	"github.com/goclust/goclust/cmd/goclust/internal/doctor"
)

func surveyGPUs() (doctor.CUDA, doctor.GPUProbe) { return doctor.CUDA{}, nil }

func (*commBench) onGPUs(context.Context, []string, io.Writer) error {
	return errors.New("this build has no GPU support; build without -tags static")
}
