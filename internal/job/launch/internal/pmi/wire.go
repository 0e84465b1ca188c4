// Package pmi is the server's side of PMI-1.1 and PMI-2, through which the processes
// of MPICH and its kin find each other. It does no I/O. Each host has a [Server],
// which answers its ranks and holds a copy of the job's keys, and the launcher a [Hub],
// which joins their barriers.
//
// The wire is that of MPICH's src/pmi and Slurm's contribs/pmi2. A message of PMI-1 is a
// line, "cmd=get key=a\n". One of PMI-2 has its length in six characters, "18    cmd=kvs-get;key=a;".
package pmi

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	// MaxMessage is the longest message, as in Slurm.
	MaxMessage = 64 << 10
	lengthSize = 6
	// threadField pairs an answer of PMI-2 with the thread that asked.
	threadField = "thrid" //nolint:misspell // It is the protocol's word.
)

var errNotPMI = errors.New("it is neither PMI-1 nor PMI-2")

// Split is a [bufio.SplitFunc] for a rank's messages.
func Split(data []byte, _ bool) (advance int, message []byte, err error) {
	switch {
	case len(data) < lengthSize:
		return 0, nil, nil
	case bytes.HasPrefix(data, []byte("cmd=")):
		advance = through(data, "\n")
	case bytes.HasPrefix(data, []byte("mcmd=")):
		advance = through(data, "\nendcmd\n")
	default:
		// MPICH pads the length on the left, and Slurm on the right.
		length, err := strconv.ParseUint(strings.Trim(string(data[:lengthSize]), " "), 10, 32)
		if err != nil {
			return 0, nil, errNotPMI
		}
		advance = lengthSize + int(length)
	}
	switch {
	case advance > MaxMessage:
		return 0, nil, fmt.Errorf("it is longer than %d bytes", MaxMessage)
	case advance > len(data):
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

// through returns the length of data up to the end of mark, or else the least that it can be.
func through(data []byte, mark string) int {
	if i := bytes.Index(data, []byte(mark)); i >= 0 {
		return i + len(mark)
	}
	return len(data) + 1
}

// request is a message from a rank.
type request struct {
	version int
	command string
	fields  map[string]string
}

// parse reads a message from [Split].
func parse(message string) (request, error) {
	r := request{version: 1, fields: make(map[string]string)}
	var fields []string
	switch {
	case strings.HasPrefix(message, "cmd="):
		// A value runs to the end of the line, so that one with a space is seen for what it is.
		line, value, hasValue := strings.Cut(strings.TrimRight(message, " \n"), " value=")
		fields = strings.Fields(line)
		if hasValue {
			fields = append(fields, "value="+value)
		}
	case strings.HasPrefix(message, "mcmd="):
		fields = strings.Split(message[1:], "\n")
	case strings.HasPrefix(message[min(lengthSize, len(message)):], "cmd="):
		r.version, fields = 2, splitAtSemicolons(message[lengthSize:])
	default:
		return r, errNotPMI
	}
	for _, field := range fields {
		key, value, _ := strings.Cut(field, "=")
		if _, repeated := r.fields[key]; !repeated {
			r.fields[key] = value
		}
	}
	r.command = r.fields["cmd"]
	return r, nil
}

// splitAtSemicolons takes two in a row for one that belongs to a value.
func splitAtSemicolons(text string) (fields []string) {
	start := 0
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], ";;"):
			i++
		case text[i] == ';':
			fields = append(fields, strings.ReplaceAll(text[start:i], ";;", ";"))
			start = i + 1
		}
	}
	return fields
}

// answerNames holds the command with which PMI-1 answers each that it has.
var answerNames = map[string]string{
	"init": "response_to_init", "finalize": "finalize_ack",
	"get_maxes": "maxes", "get_universe_size": "universe_size", "get_appnum": "appnum", "get_my_kvsname": "my_kvsname",
	"put": "put_result", "get": "get_result", "barrier_in": "barrier_out",
	"spawn": "spawn_result", "publish_name": "publish_result", "unpublish_name": "unpublish_result", "lookup_name": "lookup_result",
}

// answer encodes the answer to r. Keys and values alternate in pairs.
func (r request) answer(rc int, pairs ...any) []byte {
	if r.version == 1 {
		line := fmt.Appendf(nil, "cmd=%s rc=%d", answerNames[r.command], rc)
		for i := 0; i < len(pairs); i += 2 {
			line = fmt.Appendf(line, " %s=%v", pairs[i], pairs[i+1])
		}
		return append(line, '\n')
	}
	head := []any{"cmd", r.command + "-response"}
	if thread, ok := r.fields[threadField]; ok {
		head = append(head, threadField, thread)
	}
	pairs = append(append(head, "rc", rc), pairs...)
	var body []byte
	for i := 0; i < len(pairs); i += 2 {
		body = fmt.Appendf(body, "%s=%s;", pairs[i], strings.ReplaceAll(fmt.Sprint(pairs[i+1]), ";", ";;"))
	}
	return fmt.Appendf(nil, "%*d%s", lengthSize, len(body), body)
}

// refusal encodes a failure. A value of PMI-1 cannot hold a space.
func (r request) refusal(why string) []byte {
	if r.version == 1 {
		return r.answer(-1, "msg", strings.ReplaceAll(why, " ", "_"))
	}
	return r.answer(-1, "errmsg", why)
}
