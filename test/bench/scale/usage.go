package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// usage is what rank 0 holds, and what it has used so far, as /proc has them.
type usage struct {
	connections int // at the meeting port
	privateMiB  float64
	allMiB      float64 // the private memory of all the processes
	bytes       float64 // read and written
	cpuMS       float64
}

func (j *job) usage() (u usage) {
	proc := fmt.Sprint("/proc/", j.alone[0].Pid)
	u.privateMiB = number(proc+"/status", "RssAnon:") / 1024
	for _, cmd := range j.commands {
		u.allMiB += number(fmt.Sprint("/proc/", cmd.Process.Pid, "/status"), "RssAnon:") / 1024
	}
	u.bytes = number(proc+"/io", "rchar:") + number(proc+"/io", "wchar:")
	threads, _ := filepath.Glob(proc + "/task/*/schedstat")
	for _, thread := range threads {
		u.cpuMS += number(thread, "") / 1e6
	}
	const established = "01"
	table, _ := os.ReadFile("/proc/net/tcp")
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); strings.HasSuffix(f[1], fmt.Sprintf(":%04X", j.port)) && f[3] == established {
			u.connections++
		}
	}
	return u
}

// number returns the one that follows a label in a file, or 0.
func number(path, label string) float64 {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), label)
	for word := range strings.FieldsSeq(rest) {
		n, _ := strconv.ParseFloat(word, 64)
		return n
	}
	return 0
}
