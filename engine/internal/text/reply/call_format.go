package reply

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// What a probe's calls are made of.
const (
	ProbeName      = "probe_tool"
	ProbeArguments = `{"probe": 1}`
	ProbeID        = "probe0id0" // as long as Mistral's templates demand
)

// idMark stands for a character of an id. It is never part of UTF-8.
const idMark = "\xfe"

// A CallFormat is the text around the parts of calls, in the tokenizer's symbols:
//
//	open NAME middle ARGUMENTS (between NAME middle ARGUMENTS)* close
type CallFormat struct {
	open, middle, between, close string
	// trigger is the start of open, which tells a call from other text.
	trigger string
	// Bare says that calls have no marker, but are JSON at the start of an answer.
	Bare bool
	// anySpacing says that the parts are JSON without its white space, which the
	// model may put anywhere. With no marker to lead it, it keeps to no one form.
	anySpacing bool
	// HasIDs says that the template shows each call's id.
	HasIDs bool
}

var (
	// ToolName matches the names that tools may have.
	ToolName = regexp.MustCompile(`^[\w.-]{1,64}$`)

	// A marker is a control token, or runs to the end of a tag or word.
	marker  = regexp.MustCompile(`^[^\s{\]>]+[\]>]?`)
	bareKey = regexp.MustCompile(`^[\[{\s]+"\w+"`)

	jsonSpace = strings.NewReplacer(" ", "", "\n", "")
)

// LearnCalls takes what a template writes for an answer that is one probe call, and
// for one that is two, or "" if it refuses two.
func LearnCalls(one, two string) (*CallFormat, error) {
	f := &CallFormat{HasIDs: strings.Contains(one, ProbeID)}
	clean := strings.NewReplacer(ProbeID, strings.Repeat(idMark, len(ProbeID)))
	one, two = strings.TrimSpace(clean.Replace(one)), strings.TrimSpace(clean.Replace(two))
	var named, hasArguments bool
	f.open, one, named = strings.Cut(one, ProbeName)
	f.middle, f.close, hasArguments = strings.Cut(one, ProbeArguments)
	if spelling, ok := strings.CutPrefix(f.open, tokenizer.ControlMark); ok {
		f.trigger = f.open[:strings.Index(spelling, tokenizer.ControlMark)+2]
	} else if key := bareKey.FindString(f.open); key != "" {
		f.trigger = key
		f.Bare, f.anySpacing = true, true
	} else {
		f.trigger = marker.FindString(f.open)
	}
	if !named || !hasArguments || f.middle == "" || ToolName.MatchString(f.middle[:1]) || f.trigger == "" || strings.Contains(f.trigger, idMark) {
		return nil, errors.New("it does not write a call as a marker, a name and arguments in JSON")
	}
	call := ProbeName + f.middle + ProbeArguments
	if rest, ok := strings.CutPrefix(two, f.open+call); ok {
		if between, ok := strings.CutSuffix(rest, call+f.close); ok && !strings.HasPrefix(f.close, between) {
			f.between = between
		}
	}
	if f.anySpacing {
		for _, part := range []*string{&f.trigger, &f.open, &f.middle, &f.between, &f.close} {
			*part = jsonSpace.Replace(*part)
		}
	}
	return f, nil
}

// AtStart returns the format for answers in which no text comes before calls.
func (f *CallFormat) AtStart() *CallFormat {
	anchored := *f
	anchored.Bare = true
	return &anchored
}
