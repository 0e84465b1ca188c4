//go:build static

package main

import "github.com/goclust/goclust/cmd/goclust/internal/doctor"

func surveyGPUs() (doctor.CUDA, doctor.GPUProbe) { return doctor.CUDA{}, nil }
