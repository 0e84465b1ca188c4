package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/prompt"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/sys/plural"
	"github.com/goclust/goclust/internal/sys/textfile"
	"github.com/goclust/goclust/ranks"
)

func chatCommand() *cli.Command {
	return &cli.Command{
		Name:  "chat",
		Usage: "talk with a model; without a terminal, each line of input is a message",
		Flags: groupFlags(samplingFlags(
			&cli.StringFlag{Name: "system", DefaultText: "the template's own", Usage: "begin with the system message `TEXT`"},
			&cli.BoolFlag{Name: "no-reasoning", EnvVars: []string{"GOCLUST_NO_REASONING"}, Usage: "have a model that reasons answer at once"},
			templateFlag(),
			mmprojFlag(),
			drainFlag("on a signal to one rank, give it this `DURATION` to hand over"),
		)...),
		Action: func(c *cli.Context) error {
			if err := checkSampling(c); err != nil {
				return err
			}
			if _, err := textfile.Text([]byte(c.String("system"))); err != nil {
				return usageErrorf(c, "--system: %v", err)
			}
			if err := checkModelNamed(c); err != nil {
				return err
			}
			return onGroup(c, func(signalled context.Context, comm *ranks.Comm, giveUp func()) error {
				defer context.AfterFunc(signalled, giveUp)()
				return chat(signalled, c, comm)
			})
		},
	}
}

// A conversation holds no cache of its own: the engine finds the part of each
// prompt that it has computed before.
type conversation struct {
	*lead
	model    *engine.Model
	template *engine.Template
	system   []engine.Message
	turns    []engine.Message
	attached []engine.Image // for the next message
}

// A refusal is a message that cannot be answered, though the next may be.
type refusal struct{ error }

// chat is rank 0's part. It reads the template first, so that a wrong file is told before a long load.
func chat(signalled context.Context, c *cli.Context, comm *ranks.Comm) error {
	source, err := readTemplate(c)
	if err != nil {
		return whereMissing(comm, err)
	}
	l, stop := newLead(c, comm)
	defer stop()
	return l.run(signalled, func() error {
		talk := &conversation{lead: l}
		if c.IsSet("system") {
			talk.system = []engine.Message{{Role: "system", Content: c.String("system")}}
		}
		if err := l.load(c.Context, "", func() error { return talk.open(source) }); err != nil {
			return err
		}
		l.ready("chatting")
		return talk.converse()
	})
}

// open loads the model, which the group closes.
func (v *conversation) open(source string) (err error) {
	opts, finish := modelOptions(v.c, v.comm)
	start := time.Now()
	v.model, err = v.group.Load(v.c.Context, v.c.String("model"), opts)
	finish()
	if err != nil {
		return err
	}
	if kind := v.model.Describe().Kind; kind != engine.Generation {
		return fmt.Errorf("the model is for %s, and cannot chat; use goclust embed or goclust rerank", kind)
	}
	if v.template, err = openTemplate(v.c, v.model, source); err != nil {
		return err
	}
	fmt.Fprintln(v.c.App.ErrWriter, describe(v.model.Info(), v.model.Placement(), time.Since(start)))
	return nil
}

func (v *conversation) converse() error {
	input := prompt.Open(v.c.Context, os.Stdin, os.Stderr)
	defer input.Close()
	if input.Interactive() {
		// News of the hosts comes at any time, and must go above the line being typed.
		log.SetOutput(input)
		defer log.SetOutput(os.Stderr)
		defer launcherClient().Keys(v.c.Context)()
		v.speaksForLauncher.Store(true)
		defer v.speaksForLauncher.Store(false)
		fmt.Fprintln(v.c.App.ErrWriter, "Ctrl-C stops an answer, /image FILE shows a picture, /clear starts afresh, and Ctrl-D or /exit ends the chat.")
	}
	for {
		line, err := input.Line()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		command := strings.TrimSpace(line)
		if command == "/exit" {
			return nil
		}
		ctx, done := input.Interruptible()
		switch word, path, _ := strings.Cut(command, " "); {
		case command == "":
		case command == "/clear":
			v.turns, v.attached = nil, nil
		case word == "/image":
			err = v.attach(ctx, path)
		default:
			err = v.answer(ctx, line)
		}
		done()
		if _, refused := errors.AsType[refusal](err); refused && input.Interactive() {
			fmt.Fprintln(v.c.App.ErrWriter, strings.Map(harmless, err.Error()))
		} else if err != nil {
			return err
		}
	}
}

// encode gives a request its prompt, without the oldest turns if the answer would have
// too little room. It then frees half of the context, since each such cut loses the cache.
func (v *conversation) encode(question engine.Message, request *engine.Request) error {
	chat := new(engine.Chat)
	if v.c.Bool("no-reasoning") {
		chat.Variables = []byte(`{"enable_thinking": false}`)
	}
	context := v.model.Info().Context
	room := context - min(context/4, 512)
	for dropped := 0; ; dropped += 2 {
		chat.Messages = slices.Concat(v.system, v.turns[dropped:], []engine.Message{question})
		tokens, err := v.template.EncodeWithin(chat, context)
		switch {
		case (len(tokens) > room || errors.Is(err, engine.ErrPromptTooLong)) && dropped < len(v.turns):
			room = context / 2
			continue
		case err != nil:
			return refusal{err}
		case dropped > 0:
			fmt.Fprintf(v.c.App.ErrWriter, "the context of %d tokens is nearly full, so the model forgets the first %s\n", context, plural.Of(dropped, "message"))
		}
		v.turns = v.turns[dropped:]
		request.Tokens = tokens
		if request.Images, err = v.template.Images(chat); err != nil {
			return err
		}
		request.Grammar, err = v.template.Grammar(chat)
		return err
	}
}

// answer keeps what was said before ctx ended.
func (v *conversation) answer(ctx context.Context, line string) (err error) {
	question, request := engine.Message{Role: "user", Content: line, Images: v.attached}, samplingRequest(v.c)
	v.attached = nil
	if err := v.encode(question, &request); err != nil {
		return err
	}
	var text, reasoning strings.Builder
	var last engine.Token
	var began time.Time
	made, screen := 0, newAnswerScreen(v.c.App.Writer, v.c.App.ErrWriter)
	for token, failure := range v.generate(ctx, request) {
		if err = failure; err != nil {
			break
		}
		last = token
		made++
		if made == 1 {
			began = time.Now()
		}
		text.WriteString(token.Text)
		reasoning.WriteString(token.Reasoning)
		if err := screen.show(token); err != nil {
			return err
		}
	}
	if made > 0 {
		screen.end()
		v.turns = append(v.turns, question, engine.Message{Role: "assistant", Content: text.String(), Reasoning: reasoning.String()})
	}
	note := ""
	switch {
	case errors.Is(err, engine.ErrImage):
		return refusal{err}
	case errors.Is(err, errDiverged):
		note = "; cut short while the model had no room"
	case err != nil && !errors.Is(context.Cause(ctx), prompt.ErrInterrupted):
		return err
	case err != nil:
		note = "; stopped"
	case last.Finish == engine.FinishContext:
		note = "; the context is full"
	}
	fmt.Fprintf(v.c.App.ErrWriter, "[prompt: %s, %d reused; generated: %s, %.1f tokens/s%s]\n", plural.Of(len(request.Tokens), "token"), last.Reused,
		plural.Of(made, "token"), float64(max(0, made-1))/time.Since(began).Seconds(), note)
	return nil
}
