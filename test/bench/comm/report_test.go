package main

import (
	"encoding/xml"
	"strings"
	"testing"
)

func TestParseReadsBothBenchmarks(t *testing.T) {
	for line, want := range map[string]float64{
		`{"op":"put","bytes":8,"median_us":1.5,"min_us":1}` + "\n": 1.5,
		"put 8 2.500 1.000\n":                2.5,
		"[1712.3] UCX WARN no such device\n": 0,
		"\n":                                 0,
	} {
		what, median, ok := parse(line)
		if ok != (want != 0) || ok && (median != want || what != timed{"put", 8}) {
			t.Errorf("%q gives %v, %v, %v", line, what, median, ok)
		}
	}
}

func TestReportComparesWithTheBetterPeer(t *testing.T) {
	rows := []*row{
		{job{"tcp", 2, ""}, timed{"pingpong", 8}, true, [libraryCount][]float64{{6, 9}, {20, 12}, {8, 10}, {12, 10}}},
		{job{"shm", 12, ""}, timed{"allreduce", 16 * kib}, true, [libraryCount][]float64{{300}, {400}, nil, nil}},
		{job{"shm", 2, ""}, timed{"get", mib}, true, [libraryCount][]float64{{30}, nil, nil, nil}},
	}
	for _, want := range []string{
		"| tcp | ping-pong 8 B | 6 | 12 | 8 | 0.75 (0.75–0.90) | 10 | 1.25 (1.00–1.50) |\n",
		"| shm | allreduce 16 KiB, 12 ranks | 300 | 400 | no result | 0.75 (0.75–0.75) |  |  |\n",
		"| shm | get 1 MiB | 30 | no result | no result |  |  |  |\n",
	} {
		if !strings.Contains(table(rows), want) {
			t.Errorf("the table lacks %q:\n%s", want, table(rows))
		}
	}
	var plot struct {
		Labels []string `xml:"text"`
	}
	err := xml.Unmarshal([]byte(svg(rows)), &plot)
	if labels := strings.Join(plot.Labels, "|"); err != nil || !strings.HasSuffix(labels, "tcp ping-pong 8 B|0.75|encrypted|1.25|shm allreduce 16 KiB, 12 ranks|0.75") {
		t.Errorf("the plot says %q: %v", labels, err)
	}
}
