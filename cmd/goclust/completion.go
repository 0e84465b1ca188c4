package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/launchline"
	"github.com/goclust/goclust/internal/job/launch"
)

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "fish", "zsh"}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the script with which a shell completes goclust's commands",
		ArgsUsage: strings.Join(shells, "|"),
		Description: "Add to the shell's start-up file:\n" +
			`  bash  eval "$(goclust completion bash)"` + "\n" +
			`  fish  goclust completion fish | source` + "\n" +
			`  zsh   eval "$(goclust completion zsh)"   # after compinit`,
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completion/goclust." + c.Args().First())
			if err != nil || c.NArg() != 1 {
				return usageErrorf(c, "name one shell of %s", strings.Join(shells, ", "))
			}
			_, err = c.App.Writer.Write(script)
			return err
		},
	}
}

// anyFile tells a script to complete the name of a file.
const anyFile = ":files"

// candidatesCommand answers the scripts, which users keep across releases. They
// give it the words up to the cursor, and it prints a candidate a line. The
// library's own completion is not used, since after "--" it runs the command.
func candidatesCommand() *cli.Command {
	return &cli.Command{
		Name: "__complete", Hidden: true, SkipFlagParsing: true,
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return nil
			}
			words := c.Args().Slice()
			last := len(words) - 1
			for _, candidate := range candidates(&cli.Command{Subcommands: commands()}, words[:last], words[last]) {
				fmt.Fprintln(c.App.Writer, candidate)
			}
			return nil
		},
	}
}

// candidates returns what the word being typed may become, after the words before it.
func candidates(root *cli.Command, before []string, typed string) []string {
	command, flagsEnded := root, false
	for i := 0; i < len(before); i++ {
		if command.Name == "launch" {
			cursor := launchline.After(before[i:], ownFlags(command))
			switch {
			case cursor.IsValue:
				return valuesOf(flagNamed(command, cursor.Flag))
			case len(cursor.Args) > 0 && cursor.Args[0] == launch.Self:
				return candidates(root, cursor.Args[1:], typed)
			}
			flagsEnded = cursor.Sealed || len(cursor.Args) > 0
			break
		}
		switch word := before[i]; {
		case word == "--":
			flagsEnded = true
		case !flagsEnded && strings.HasPrefix(word, "-"):
			if flag := flagNamed(command, word); flag != nil && flag.TakesValue() {
				i++
				if i == len(before) {
					return valuesOf(flag)
				}
			}
		case command.Command(word) != nil:
			command = command.Command(word)
		}
	}
	var all []string
	switch name, _, hasValue := strings.Cut(typed, "="); {
	case !flagsEnded && strings.HasPrefix(typed, "-") && hasValue:
		return valuesOf(flagNamed(command, name))
	case !flagsEnded && strings.HasPrefix(typed, "-"):
		all = []string{"--help"}
		for _, flag := range command.VisibleFlags() {
			all = append(all, "--"+flag.Names()[0])
		}
	case command.Name == "launch":
		return []string{anyFile}
	case command.Name == "completion":
		all = slices.Clone(shells)
	default:
		for _, sub := range command.VisibleCommands() {
			all = append(all, sub.Name)
		}
	}
	return slices.DeleteFunc(all, func(word string) bool { return !strings.HasPrefix(word, typed) })
}

func flagNamed(command *cli.Command, word string) cli.DocGenerationFlag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
			return flag.(cli.DocGenerationFlag)
		}
	}
	return nil
}

// valuesOf goes by the flag's help, which calls its value FILE, DIR or MODEL if it is a path.
func valuesOf(flag cli.DocGenerationFlag) []string {
	calls := func(word string) bool { return strings.Contains(flag.GetUsage(), "`"+word+"`") }
	if flag != nil && slices.ContainsFunc([]string{"FILE", "DIR", "MODEL"}, calls) {
		return []string{anyFile}
	}
	return nil
}
