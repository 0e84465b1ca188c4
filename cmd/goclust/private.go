package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/launch"
)

// Any user of a host can read the arguments of its processes, but not their
// variables. So where a rank's argument would be private, it gets a stand-in, and
// rank 0 alone gets a variable with the argument.

const (
	// standIn is no flag, so a goclust that does not know it fails rather than going without.
	standIn         = "--private-argument-"
	privateVariable = "GOCLUST_PRIVATE_ARGUMENT_"
)

// privateFlags hold keys or the user's text, by command. Only rank 0 reads them.
var privateFlags = map[string][]string{
	"generate": {"prompt", "stop"},
	"chat":     {"system", "stop"},
	"embed":    {"prompt"},
	"rerank":   {"prompt", "query", "instruction"},
	"serve":    {"api-key"},
}

// keepPrivate gives the job's keys, tokens and text to rank 0 alone, and only
// those that it may need.
func keepPrivate(c *cli.Context, job *launch.Job) {
	job.Rank0Env = credentialsFor(c, *job)
	job.Programs = slices.Clone(job.Programs)
	for i := range job.Programs {
		program := &job.Programs[i]
		var variables []string
		var nested bool
		switch program.Args, variables, nested = hideArgs(c, program.Args); {
		case nested: // each rank starts a job of its own
			program.Env = slices.Concat(program.Env, variables)
		case i == 0:
			job.Rank0Env = append(job.Rank0Env, variables...)
		}
	}
}

// credentialsFor returns those of our variables that rank 0 may need.
func credentialsFor(c *cli.Context, job launch.Job) (variables []string) {
	first := job.Programs[0]
	command, _, nested := findOwnCommand(c, first.Args)
	// Any other program may run the engine, or a server.
	isOwn := command != nil && !nested
	namesHub := func(text string) bool { return strings.HasPrefix(text, "hf:") || strings.Contains(text, "=hf:") }
	downloads := slices.ContainsFunc(slices.Concat(first.Args, first.Env, job.Env, os.Environ()), namesHub)
	for _, variable := range os.Environ() {
		isKey := strings.HasPrefix(variable, apiKeyVariable+"=")
		if launch.IsCredential(variable) && (!isOwn || isKey && command.Name == "serve" || !isKey && downloads) {
			variables = append(variables, variable)
		}
	}
	return variables
}

// hideArgs returns args with stand-ins, the variables that hold what those stand for, and
// whether another launch runs the command. That one may have several programs too.
func hideArgs(c *cli.Context, args []string) (hidden, variables []string, nested bool) {
	command, start, nested := findOwnCommand(c, args)
	hidden = slices.Clone(args)
	for command != nil {
		for _, i := range privateArgs(command, args[start:]) {
			if number := strconv.Itoa(start + i); !strings.HasPrefix(hidden[start+i], standIn) {
				variables = append(variables, privateVariable+number+"="+args[start+i])
				hidden[start+i] = standIn + number
			}
		}
		if !nested {
			break
		}
		var further int
		command, further, _ = findOwnCommand(c, args[start:])
		start += further
	}
	return hidden, variables, nested
}

// findOwnCommand returns the command of ours that args run, perhaps through a
// wrapper such as numactl, where its arguments start, and whether another launch runs it.
func findOwnCommand(c *cli.Context, args []string) (command *cli.Command, start int, nested bool) {
	for i := 0; i < len(args)-1; i++ {
		if filepath.Base(args[i]) != launch.Self && !launch.IsSelf(args[i]) {
			continue
		}
		if args[i+1] == "--" && i+2 < len(args) {
			i++
		}
		switch command = c.App.Command(args[i+1]); {
		case command == nil:
		case command.Name == "launch":
			nested = true
		default:
			return command, i + 2, nested
		}
	}
	return nil, 0, nested
}

// privateArgs returns the places of a command's private flags and their values.
func privateArgs(command *cli.Command, args []string) (places []int) {
	isPrivate := func(flag cli.Flag) bool {
		return flag != nil && slices.Contains(privateFlags[command.Name], flag.Names()[0])
	}
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			places = append(places, i)
		}
	}
	uses, rest := scanFlags(command, args)
	for _, use := range uses {
		if isPrivate(use.flag) {
			hide(use.from, use.to)
		}
	}
	// Rank 0 will refuse the rest. It may hold a key after a misspelt flag, or text that lacks its quotes.
	if slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := lookUpFlag(command, arg)
		return isPrivate(flag)
	}) {
		hide(rest, len(args))
	}
	return places
}

// restorePrivate undoes keepPrivate on rank 0, and drops the stand-ins on other ranks.
func restorePrivate(args []string) (restored []string, err error) {
	for _, arg := range args {
		number, isStandIn := strings.CutPrefix(arg, standIn)
		if !isStandIn {
			restored = append(restored, arg)
			continue
		}
		value, given := os.LookupEnv(privateVariable + number)
		os.Unsetenv(privateVariable + number)
		switch {
		case given:
			restored = append(restored, value)
		case ownPlace().Rank == 0:
			return nil, fmt.Errorf("rank 0 gets its prompt and keys in the variables %s*, which were cleared on the way; "+
				"have the program that starts goclust pass them on", privateVariable)
		}
	}
	return restored, nil
}
