package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// perftest is one program of that suite.
type perftest struct {
	command []string
	column  int // of its result
	unit    string
}

// The figures are means, as goclust's are over a batch.
var (
	writeBandwidth = &perftest{strings.Fields("ib_write_bw -s 1048576 -n 24 -t 8"), 3, "MiB/s"}
	sendBandwidth  = &perftest{strings.Fields("ib_send_bw -s 1048576 -n 24 -t 8 -r 32"), 3, "MiB/s"}
	sendLatency    = &perftest{strings.Fields("ib_send_lat -s 8 -n 2000"), 5, "µs one way"}
)

func (p *perftest) measure(ctx context.Context) (float64, error) {
	on := func(args string) ([]byte, error) {
		return output(ctx, slices.Concat(p.command, strings.Fields("-F -x 1 -d "+args)))
	}
	served := make(chan error, 1)
	go func() {
		_, err := on("rxe1")
		served <- err
	}()
	for {
		time.Sleep(200 * time.Millisecond)
		out, err := on("rxe0 127.0.0.1")
		if err == nil {
			if err := <-served; err != nil {
				return 0, err
			}
			return p.parse(string(out))
		}
		if len(served) > 0 { // otherwise the server has yet to listen
			return 0, err
		}
	}
}

func (p *perftest) parse(out string) (float64, error) {
	_, table, _ := strings.Cut(out, "#bytes")
	_, result, _ := strings.Cut(table, "\n")
	if fields := strings.Fields(result); len(fields) > p.column {
		return strconv.ParseFloat(fields[p.column], 64)
	}
	return 0, fmt.Errorf("no result in %q", out)
}
