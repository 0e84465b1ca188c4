// Goclust starts programs as ranks across machines, and runs language models
// sharded over them. Run "goclust help" for its commands.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/internal/job/launch"
)

func commands() []*cli.Command {
	return []*cli.Command{
		launchCommand(),
		generateCommand(),
		chatCommand(),
		embedCommand(),
		rerankCommand(),
		serveCommand(),
		joinCommand(),
		tokenizeCommand(),
		perplexityCommand(),
		planCommand(),
		benchCommand(),
		cacheCommand(),
		doctorCommand(),
		statusCommand(),
		versionCommand(),
		completionCommand(),
		candidatesCommand(),
	}
}

func main() {
	launch.ServeIfAgent()
	// The library's warnings pass through package log, and should look like our own lines.
	log.SetFlags(0)
	log.SetPrefix("goclust: ")
	ctx, stop := launch.NotifyContext(context.Background())
	err := run(ctx, commands(), os.Args, os.Stdout)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	os.Exit(report(os.Stderr, err))
}

// run carries out a command line. It prints no error and never exits.
func run(ctx context.Context, commands []*cli.Command, args []string, stdout io.Writer) error {
	args, err := restorePrivate(args)
	if err != nil {
		return err
	}
	app := &cli.App{
		Name:           "goclust",
		Usage:          "run programs and language models across machines",
		Commands:       commands,
		Writer:         stdout,
		Action:         noCommand,
		OnUsageError:   onUsageError,
		ExitErrHandler: func(*cli.Context, error) {},
	}
	setUpCommands(commands)

	// The library prints a page of help before some errors. Hold it back, so
	// that an error stays one line.
	var help bytes.Buffer
	printHelp := cli.HelpPrinter
	defer func() { cli.HelpPrinter = printHelp }()
	cli.HelpPrinter = func(_ io.Writer, template string, data any) { printHelp(&help, template, data) }
	if err := app.RunContext(ctx, args); err != nil || help.Len() == 0 {
		return err
	}
	_, err = help.WriteTo(stdout)
	return err
}

func setUpCommands(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = onUsageError
		before := command.Before
		command.Before = func(c *cli.Context) error {
			if err := refuseRepeats(c); err != nil || before == nil {
				return err
			}
			return before(c)
		}
		if len(command.Subcommands) == 0 {
			command.HideHelpCommand = true // "help" and "h" may be arguments
		} else if command.Action == nil {
			command.Action = noCommand
		}
		setUpCommands(command.Subcommands)
	}
}

// noCommand runs when the command line names none of the commands at its level.
func noCommand(c *cli.Context) error {
	switch {
	case c.Args().Present():
		return usageErrorf(c, "unknown command %q", c.Args().First())
	case c.Command.Name == c.App.Name:
		return cli.ShowAppHelp(c)
	}
	return cli.ShowSubcommandHelp(c)
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usageErrorf(c, "%v", err)
}

// usageErrorf describes a wrong command line, and points to the command's help.
func usageErrorf(c *cli.Context, format string, args ...any) error {
	// All ranks have one command line, so the first speaks for them.
	if place := ownPlace(); place.SharesOutput() && place.Rank != 0 && c.Command.Name != "launch" {
		return keepQuiet(c.Context)
	}
	return cli.Exit(fmt.Sprintf(`%s; see "%s --help"`, fmt.Sprintf(format, args...), c.Command.HelpName), 2)
}

// report prints err as one line and returns the exit status for it. An error
// with an ExitCode method chooses the status, and one with no text is silent.
func report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	// The launcher reports an interruption once for all of its ranks.
	_, interrupted := errors.AsType[*launch.Interrupted](err)
	if text := strings.TrimSpace(err.Error()); text != "" && (!interrupted || !ownPlace().SharesOutput()) {
		fmt.Fprintln(stderr, "goclust:", strings.NewReplacer("\r\n", "; ", "\n", "; ").Replace(text))
	}
	if coder, ok := errors.AsType[cli.ExitCoder](err); ok && coder.ExitCode() > 0 {
		return coder.ExitCode()
	}
	return 1
}
