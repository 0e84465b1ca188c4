package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/ranks"
)

// CUDA is what a host's driver offers.
type CUDA struct {
	Driver  string `json:"driver,omitempty"`
	GPUs    []GPU  `json:"gpus,omitempty"`
	Failure string `json:"failure,omitempty"` // why an installed driver offers none, with the cure
}

// GPU describes one.
type GPU struct {
	UUID        string `json:"uuid"`
	Name        string `json:"name"`
	Capability  int    `json:"capability"`
	MemoryBytes uint64 `json:"memory_bytes"`
	Integrated  bool   `json:"integrated"`
}

// GPURank is the GPU that a rank takes.
type GPURank struct {
	Rank    int    `json:"rank"`
	Host    string `json:"host"`
	UUID    string `json:"uuid,omitempty"`
	Ordinal int    `json:"ordinal"` // among those that the rank sees
	Failure string `json:"failure,omitempty"`
	// Paths lists the other ranks by how their GPUs' bytes come to this one.
	Paths map[string][]int `json:"paths,omitempty"`
}

// GPUProbe is a collective of the ranks that see a GPU.
type GPUProbe func(context.Context, *ranks.Comm) (GPURank, error)

// gpuSurvey is what one rank finds.
type gpuSurvey struct {
	Host  string
	Seen  CUDA
	Taken *GPURank // nil if it sees no GPU
}

// ExamineGPUs is called by every rank, with what it sees, and a nil probe if that
// is no GPU. On rank 0 it adds the findings to r, which has its hosts.
func (r *Report) ExamineGPUs(ctx context.Context, c *ranks.Comm, seen CUDA, probe GPUProbe) error {
	color, lengths := -1, make([]int64, c.Size())
	if probe != nil {
		color = 0
	}
	with, err := c.Split(ctx, color, c.Rank())
	if err != nil {
		return err
	}
	survey := gpuSurvey{Host: c.Member(c.Rank()).Host, Seen: seen}
	if with != nil {
		found, err := probe(ctx, with)
		if err != nil {
			with.Revoke(err)
		}
		if err := with.Close(ctx); err != nil {
			return err
		}
		survey.Taken = &found
	}
	own, _ := json.Marshal(survey) // it is plain data
	if err := collectives.AllGather(ctx, c, lengths, []int64{int64(len(own))}); err != nil {
		return err
	}
	counts, total := make([]int, c.Size()), 0
	for rank, n := range lengths {
		counts[rank], total = int(n), total+int(n)
	}
	joined := make([]byte, total)
	if err := collectives.GatherV(ctx, c, joined, own, counts, 0); err != nil || c.Rank() != 0 {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(joined)); decoder.More(); {
		var survey gpuSurvey
		if err := decoder.Decode(&survey); err != nil {
			return err
		}
		r.addGPUs(survey)
	}
	return nil
}

// addGPUs gives a host the GPUs of all its ranks, as a scheduler may show each
// rank only its own.
func (r *Report) addGPUs(s gpuSurvey) {
	if s.Taken != nil {
		r.GPURanks = append(r.GPURanks, *s.Taken)
	}
	for i := range r.Hosts {
		if r.Hosts[i].Name != s.Host {
			continue
		}
		all := &r.Hosts[i].CUDA
		all.Driver, all.Failure = cmp.Or(all.Driver, s.Seen.Driver), cmp.Or(all.Failure, s.Seen.Failure)
		for _, g := range s.Seen.GPUs {
			if !slices.Contains(all.GPUs, g) {
				all.GPUs = append(all.GPUs, g)
			}
		}
	}
}

func (r *Report) checkGPUs() {
	warn := func(where, failure string) {
		if failure != "" {
			r.addError(false, where, cure.Decode(failure))
		}
	}
	for _, h := range r.Hosts {
		warn(h.Name, h.CUDA.Failure)
	}
	for _, g := range r.GPURanks {
		warn(g.Host, g.Failure)
	}
}

func (r *Report) printGPUs(w io.Writer) {
	heading := "\nHOST\tCUDA\tGPU\tNAME\tCAPABILITY\tMEMORY\n"
	for _, h := range r.Hosts {
		for _, g := range h.CUDA.GPUs {
			memory := bytesText(g.MemoryBytes)
			if g.Integrated {
				memory += ", the host's"
			}
			fmt.Fprintf(w, "%s%s\t%s\t%s\t%s\t%.1f\t%s\n", heading, h.Name, h.CUDA.Driver, g.UUID, g.Name, float64(g.Capability)/10, memory)
			heading = ""
		}
	}
	heading = "\nRANK\tHOST\tGPU\tSEEN AS\tPATHS FROM OTHER RANKS\n"
	for _, g := range r.GPURanks {
		var paths []string
		for _, path := range slices.Sorted(maps.Keys(g.Paths)) {
			paths = append(paths, fmt.Sprintf("%s: %s", path, strings.Trim(fmt.Sprint(g.Paths[path]), "[]")))
		}
		if g.Failure == "" {
			fmt.Fprintf(w, "%s%d\t%s\t%s\t%d\t%s\n", heading, g.Rank, g.Host, g.UUID, g.Ordinal, strings.Join(paths, "; "))
			heading = ""
		}
	}
}
