package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/launchline"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch"
)

func launchCommand() *cli.Command {
	return &cli.Command{
		Name:      "launch",
		Usage:     "start any program as ranks, here or over ssh",
		ArgsUsage: "[--] PROGRAM [ARGS...] [: -n N PROGRAM [ARGS...]]...",
		Description: "A host needs only sshd: goclust copies itself there, and your program too.\n" +
			`The PROGRAM "goclust" is this same binary. With no hosts, ranks run on this` + "\n" +
			"machine, or inside a Slurm or PBS allocation on its nodes. Each PROGRAM has its own\n" +
			"-n, -x and --workdir. The flags may also be spelt as for mpirun, mpiexec and torchrun.",
		Flags: slices.Concat([]cli.Flag{
			hostsFlag(),
			hostFlag("H"),
			ranksFlag("one a slot", "n"),
			&cli.StringFlag{Name: "ranks-per-host", DefaultText: "its slots", Usage: "put `N` ranks on each host, or one for each cpu or gpu"},
			oversubscribeFlag(),
			&cli.StringFlag{Name: "bind-to", DefaultText: "none", Usage: "bind each rank to a `PART` of its host: hwthread, core, numa or socket"},
			&cli.GenericFlag{Name: "env", Aliases: []string{"x"}, Value: new(repeated),
				Usage: "give ranks the variable `NAME[=VALUE]`; may be repeated"},
			&cli.StringFlag{Name: "workdir", Usage: "start ranks in `DIR`, which their hosts must have"},
			&cli.BoolFlag{Name: jobenv.Flag(jobenv.MPI), Usage: "run programs of MPI on goclust's library in place of their own, and copy it to the hosts [$" + jobenv.MPI + "]"},
			&cli.BoolFlag{Name: "tag", Usage: "start each line of output with its rank"},
			&cli.StringFlag{Name: "output-dir", Usage: "also write each rank's stdout and stderr to files in `DIR`"},
			&cli.StringFlag{Name: "timeout", EnvVars: []string{"MPIEXEC_TIMEOUT"}, DefaultText: "never",
				Usage: "end the job, with status 124, after this `TIME`, such as 90 or 1h30m"},
			&cli.IntFlag{Name: "max-restarts", Base: 10, Usage: "after a failure, start the whole job again, up to `N` times"},
			binaryFlag(),
			&cli.BoolFlag{Name: "dry-run", Usage: "print each rank and its host, and start nothing"},
		}, healFlagsWith("only for goclust serve and chat"), []cli.Flag{secretFileFlag()}, settingFlags()),
		SkipFlagParsing: true, // the library knows neither colons nor flags with two values
		Action:          runLaunch,
	}
}

func runLaunch(c *cli.Context) error {
	line, err := launchline.Parse(c.Args().Slice(), ownFlags(c.Command))
	switch {
	case errors.Is(err, launchline.ErrHelp):
		return cli.ShowCommandHelp(c.Lineage()[1], c.Command.Name)
	case err != nil:
		return usageErrorf(c, "%v", err)
	}
	typed, err := setFlags(c, slices.Concat(line.Flags, line.Programs[0].Flags))
	if err != nil {
		return err
	}
	if len(line.Programs[0].Args) == 0 && !c.Bool("dry-run") {
		return usageErrorf(c, "name a program to start, as in: goclust launch -n 2 hostname")
	}
	job, err := describeJob(c, line)
	if err != nil {
		return err
	}
	placer, err := newLaunchPlacer(c, line, &job)
	if err != nil {
		return err
	}
	if err := setHealing(c, &job, placer.rule.place, typed); err != nil {
		return err
	}
	if err := refuseWithHealing(c, line, job); err != nil {
		return err
	}
	if err := placer.place(); err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return printPlacement(c, job)
	}
	if line.Flags.Has(launchline.LogDir) {
		if job.OutputDir, err = newFolderIn(job.OutputDir); err != nil {
			return err
		}
		defer os.Remove(job.OutputDir) // if the job could not start, and so left it empty
	}
	return runJob(c, job)
}

func ownFlags(command *cli.Command) launchline.Own {
	return func(name string) (first string, takesValue bool) {
		flag, _, _ := lookUpFlag(command, "--"+name)
		if flag == nil {
			return "", false
		}
		_, isSwitch := flag.(*cli.BoolFlag)
		return flag.Names()[0], !isSwitch
	}
}

// setFlags does what the library would have done with those of the flags that it knows.
func setFlags(c *cli.Context, flags launchline.Flags) (uses []flagUse, err error) {
	for _, given := range flags {
		flag, _, _ := lookUpFlag(c.Command, "--"+given.Name)
		if flag == nil {
			continue
		}
		if err := c.Set(given.Name, given.Value); err != nil {
			return nil, usageErrorf(c, "invalid value %q for %s: %v", given.Value, given.Typed, err)
		}
		uses = append(uses, flagUse{flag: flag, value: given.Value})
	}
	return uses, nil
}

// describeJob fills in all of a job but its hosts, its numbers of ranks and its healing.
func describeJob(c *cli.Context, line launchline.Line) (job launch.Job, err error) {
	job = launch.Job{
		Env:           line.Flags.All(launchline.JobEnv),
		Binaries:      repeatedValues(c, "binary"),
		Tag:           c.Bool("tag"),
		Oversubscribe: c.Bool("oversubscribe"),
		MaxRestarts:   c.Int("max-restarts"),
	}
	for _, program := range line.Programs {
		dir, given := program.Flags.Get("workdir")
		if given && dir == "" {
			return job, usageErrorf(c, "--workdir is empty; name a folder")
		}
		job.Programs = append(job.Programs, launch.Program{Args: line.Command(program), Env: program.Flags.All("env"), Dir: dir})
	}
	if len(job.Programs) == 1 { // its variables may hold the job's settings
		job.Env, job.Programs[0].Env = append(job.Env, job.Programs[0].Env...), nil
	}
	if job.MaxRestarts < 0 {
		return job, usageErrorf(c, "--max-restarts is %d; give 0 or more", job.MaxRestarts)
	}
	job.MPI = c.Bool(jobenv.Flag(jobenv.MPI))
	if text := os.Getenv(jobenv.MPI); text != "" && !c.IsSet(jobenv.Flag(jobenv.MPI)) {
		if job.MPI, err = strconv.ParseBool(text); err != nil {
			return job, usageErrorf(c, "--mpi (%s) is %q; give true or false", jobenv.MPI, text)
		}
	}
	if c.IsSet("bind-to") {
		if job.Bind, err = launch.ParseBinding(c.String("bind-to")); err != nil {
			return job, usageErrorf(c, "--bind-to: %v", err)
		}
	}
	switch dirs := slices.Compact(append(line.Flags.All("output-dir"), line.Flags.All(launchline.LogDir)...)); {
	case c.IsSet("output-dir") && line.Flags.Has(launchline.LogDir):
		return job, usageErrorf(c, "give --output-dir or --log-dir, not both")
	case slices.Contains(dirs, ""):
		return job, usageErrorf(c, "--output-dir is empty; name a folder")
	case len(dirs) > 0:
		job.OutputDir = dirs[0]
	}
	var ok bool
	if job.Timeout, ok = parseTimeout(c.String("timeout")); !ok {
		return job, usageErrorf(c, "--timeout (MPIEXEC_TIMEOUT) is %q; give seconds, or a time such as 1h30m", c.String("timeout"))
	}
	return job, nil
}

// parseTimeout also takes plain seconds, as mpirun does. For no limit MPICH has -1, and Open MPI 0.
func parseTimeout(text string) (limit time.Duration, ok bool) {
	if text == "" || text == "-1" {
		return 0, true
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	return limit, err == nil && limit >= 0
}

// newFolderIn lets many jobs share one --log-dir, as they can under torchrun.
func newFolderIn(dir string) (folder string, err error) {
	if err = os.MkdirAll(dir, 0o777); err == nil {
		folder, err = os.MkdirTemp(dir, time.Now().Format("20060102-150405-"))
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the ranks' output: %w; give --log-dir a folder that you may write to", err)
	}
	return folder, nil
}

// runJob gives the job this process's terminal and signals, and runs it.
func runJob(c *cli.Context, job launch.Job) error {
	settings, err := readSettings(c, job.Env...)
	if err != nil {
		return err
	}
	job.Env, job.LostAfter = append(job.Env, settings.Environ()...), settings.LostAfter
	keepPrivate(c, &job)
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, launch.ForwardedSignals()...)
	defer signal.Stop(signals)
	job.Signals = signals
	job.Stdin, job.Stdout, job.Stderr = os.Stdin, os.Stdout, os.Stderr
	return launch.RunTraced(c.Context, job, settings.Trace)
}
