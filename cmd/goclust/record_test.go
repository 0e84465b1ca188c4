//go:build api

package main

import (
	"slices"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/launchline"
	"github.com/goclust/goclust/internal/testkit/apirecord"
)

func TestCommandsAreAsRecorded(t *testing.T) {
	lines := commandFeatures("goclust", commands())
	for theirs, ours := range launchline.Spellings() {
		if ours != theirs && slices.ContainsFunc(launchCommand().Flags, func(f cli.Flag) bool { return f.Names()[0] == ours }) {
			lines = append(lines, "goclust launch --"+ours+" is also -"+theirs)
		} else {
			lines = append(lines, "goclust launch takes -"+theirs)
		}
	}
	apirecord.Check(t, "commands.txt", lines)
}

func commandFeatures(parent string, commands []*cli.Command) (lines []string) {
	for _, command := range commands {
		path := parent + " " + command.Name
		lines = append(append(lines, path), commandFeatures(path, command.Subcommands)...)
		for _, alias := range command.Aliases {
			lines = append(lines, path+" is also "+alias)
		}
		for _, flag := range command.Flags {
			lines = append(lines, flagFeatures(path, flag)...)
		}
	}
	return lines
}

func flagFeatures(command string, flag cli.Flag) []string {
	name, details := command+" --"+flag.Names()[0], flag.(cli.DocGenerationFlag)
	lines := []string{name}
	if details.TakesValue() {
		lines[0] += " VALUE"
	}
	if flag.(cli.RequiredFlag).IsRequired() {
		lines[0] += " is required"
	}
	if value := details.GetValue(); value != "" && value != "0" {
		lines = append(lines, name+" defaults to "+value)
	}
	for _, alias := range flag.Names()[1:] {
		lines = append(lines, name+" is also -"+alias)
	}
	for _, variable := range details.GetEnvVars() {
		lines = append(lines, name+" is also $"+variable)
	}
	return lines
}
