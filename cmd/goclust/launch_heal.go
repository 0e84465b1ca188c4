package main

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/launchline"
	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/jobsecret"
	"github.com/goclust/goclust/internal/job/launch"
)

const (
	// usualDrain is the default of --drain, and what a rank of a command without that flag gets.
	usualDrain = 30 * time.Second
	// drainMargin lets a rank that gives up handing over at its own limit still exit by itself.
	drainMargin = 7 * time.Second
)

// healFlags are for the commands whose jobs can take in newcomers.
func healFlags() []cli.Flag { return healFlagsWith("true") }

func healFlagsWith(byDefault string) []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: jobenv.Flag(jobenv.Heal), DefaultText: byDefault,
			Usage: "start with the hosts that answer, start lost ranks again, and follow the host file [$" + jobenv.Heal + "]"},
		&cli.StringFlag{Name: jobenv.Flag(jobenv.RetryAfter), EnvVars: []string{jobenv.RetryAfter}, DefaultText: jobenv.DefaultRetryAfter.String(),
			Usage: "start a lost rank again after this `DURATION`, doubled each time that its host fails again"},
		&cli.StringFlag{Name: jobenv.Flag(jobenv.Accept), EnvVars: []string{jobenv.Accept}, DefaultText: "none",
			Usage: `let machines that have your secret "goclust join" at ` + "`ADDR`" + ` on rank 0's host, such as :7070`},
	}
}

// inHealingJob reports whether this rank's launcher starts lost ranks again.
func inHealingJob() bool { return launcherClient() != nil && os.Getenv(jobenv.Heal) == "true" }

// setHealing makes the job heal, if its program or its settings ask for that.
// The flags in typed are those of this command's line.
func setHealing(c *cli.Context, job *launch.Job, placement placeFunc, typed []flagUse) error {
	settings := healSettings{own: typed, given: job.Env}
	if len(job.Programs) > 1 {
		return forbidHealing(c, job, settings)
	}
	args := job.Programs[0].Args
	command, start, nested := findOwnCommand(c, args)
	isOwn := command != nil && !nested
	if isOwn {
		if !hasFlag(command, jobenv.Heal) {
			if c.Command.Name == "launch" && c.Bool(jobenv.Flag(jobenv.Heal)) {
				return usageErrorf(c, "goclust %s cannot take in newcomers, so it cannot heal; leave out --heal", command.Name)
			}
			return nil
		}
		settings.inner, _ = scanFlags(command, args[start:])
	}
	text := cmp.Or(settings.get(jobenv.Heal), strconv.FormatBool(isOwn))
	heals, err := strconv.ParseBool(text)
	if err != nil {
		return usageErrorf(c, "--heal (%s) is %q; give true or false", jobenv.Heal, text)
	}
	healing := &launch.Healing{Place: placement, SaysReady: isOwn, Once: isOwn && command.Name == "chat"}
	if healing.Accept, err = parseAccept(c, settings.get(jobenv.Accept)); err != nil {
		return err
	}
	if !heals {
		if healing.Accept != "" && (isOwn || c.IsSet(jobenv.Flag(jobenv.Accept))) {
			return usageErrorf(c, "--accept needs a job that heals; give --heal too")
		}
		if isOwn || os.Getenv(jobenv.Heal) != "" { // or the ranks would go by their own default, or by our variable
			job.Env = append(job.Env, jobenv.Heal+"=false")
		}
		return nil
	}

	text = cmp.Or(settings.get(jobenv.RetryAfter), jobenv.DefaultRetryAfter.String())
	if healing.RetryAfter, err = time.ParseDuration(text); err != nil || healing.RetryAfter < jobenv.MinRetryAfter || healing.RetryAfter > time.Hour {
		return usageErrorf(c, "--retry-after (%s) is %q; give a time from %v to 1h, such as 5s", jobenv.RetryAfter, text, jobenv.MinRetryAfter)
	}
	drain, err := time.ParseDuration(settings.get("GOCLUST_DRAIN"))
	if err != nil || drain < 0 { // rank 0 reports a bad one
		drain = usualDrain
	}
	healing.Drain = max(drain, drain+drainMargin)
	if healing.Accept != "" && !c.Bool("dry-run") {
		if healing.Secret, err = jobsecret.Lasting(settings.get(jobenv.SecretFile)); err != nil {
			return err
		}
	}
	if path := cmp.Or(c.String("hosts"), os.Getenv(jobenv.Hosts)); !c.IsSet("host") && hostfile.Rereadable(path) {
		healing.File = path
	}
	job.Healing = healing
	return nil
}

// forbidHealing is for a job of several programs, even if one of them would heal by default.
func forbidHealing(c *cli.Context, job *launch.Job, settings healSettings) error {
	for _, program := range job.Programs {
		asked := healSettings{own: settings.own, given: slices.Concat(settings.given, program.Env)}
		if command, start, nested := findOwnCommand(c, program.Args); command != nil && !nested {
			asked.inner, _ = scanFlags(command, program.Args[start:])
		}
		if heals, err := strconv.ParseBool(cmp.Or(asked.get(jobenv.Heal), "false")); heals || err != nil || asked.get(jobenv.Accept) != "" {
			return usageErrorf(c, "a job of several programs cannot heal, since a newcomer has no rank to choose its program by; "+
				"leave out --heal and --accept, or give --max-restarts")
		}
	}
	job.Env = append(job.Env, jobenv.Heal+"=false")
	return nil
}

// refuseWithHealing fails on the flags of launch that need a job whose ranks stay the same.
func refuseWithHealing(c *cli.Context, line launchline.Line, job launch.Job) error {
	const cure = "leave it out, or give --heal=false"
	switch {
	case job.Healing == nil:
	case job.MaxRestarts > 0:
		return usageErrorf(c, "--max-restarts is for a job that does not heal, since one that does starts its own ranks again; %s", cure)
	case job.OutputDir != "":
		return usageErrorf(c, "--output-dir needs fixed ranks, and those of a job that heals come and go; give --tag and redirect the output, or give --heal=false")
	case line.Flags.Has(launchline.Nodes), line.Flags.Has(launchline.Standalone):
		return usageErrorf(c, "a job that heals uses every host that answers, so it takes neither --nnodes nor --standalone; %s", cure)
	}
	return nil
}

// hasFlag reports whether a command has the flag that stands for a variable.
func hasFlag(command *cli.Command, variable string) bool {
	flag, _, _ := lookUpFlag(command, "--"+jobenv.Flag(variable))
	return flag != nil
}

// healSettings are read by the launcher, though they may be written after the
// command that it launches, as in "launch goclust serve --heal=false".
type healSettings struct {
	own   []flagUse // of the launcher
	inner []flagUse // of that command
	given []string  // by -x
}

func (s healSettings) get(variable string) string {
	for _, use := range slices.Concat(s.inner, s.own) {
		if use.name() == jobenv.Flag(variable) {
			return use.value
		}
	}
	for _, assignment := range slices.Backward(s.given) {
		if value, ok := strings.CutPrefix(assignment, variable+"="); ok {
			return value
		}
	}
	return os.Getenv(variable)
}
