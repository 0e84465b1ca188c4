package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/cmd/goclust/internal/server"
	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// An offer is one -m of serve, with the flags that belong to it.
type offer struct {
	model, template, draft, mmproj string
	aliases                        []string
	names                          []string // that clients use
}

// ofEachModel lets the flags of an offer be repeated.
func ofEachModel(flags []cli.Flag) []cli.Flag {
	for i, flag := range flags {
		f, ok := flag.(*cli.StringFlag)
		if !ok || !slices.Contains([]string{"model", "alias", "chat-template", "draft", "mmproj"}, f.Name) {
			continue
		}
		usage := f.Usage + ". It is for the -m before it"
		if f.Name == "model" {
			usage = f.Usage + "; may be repeated"
		}
		flags[i] = &cli.GenericFlag{Name: f.Name, Aliases: f.Aliases, EnvVars: f.EnvVars, DefaultText: f.DefaultText, Usage: usage, Value: new(repeated)}
	}
	return flags
}

// readOffers gives a flag to the -m before it. One that comes before them all is
// for them all, as a variable is, but an alias is then for the first.
func readOffers(c *cli.Context) ([]offer, error) {
	uses, _ := scanFlags(c.Command, typedArgs(c))
	offers := []offer{{}}
	for _, use := range uses {
		last := &offers[len(offers)-1]
		single := map[string]*string{"chat-template": &last.template, "draft": &last.draft, "mmproj": &last.mmproj}[use.name()]
		switch {
		case use.name() == "model":
			offers = append(offers, offer{model: use.value})
		case use.name() == "alias":
			last.aliases = append(last.aliases, use.value)
		case single != nil && *single != "" && *single != use.value:
			return nil, usageErrorf(c, "--%s is given twice for one model; keep one", use.name())
		case single != nil:
			*single = use.value
		}
	}
	common, offers := offers[0], offers[1:]
	if len(offers) == 0 || slices.ContainsFunc(offers, func(o offer) bool { return o.model == "" }) {
		return nil, usageErrorf(c, "name a model with -m")
	}
	offers[0].aliases = append(common.aliases, offers[0].aliases...)
	if variable := os.Getenv("GOCLUST_ALIAS"); variable != "" && offers[0].aliases == nil {
		offers[0].aliases = []string{variable}
	}
	for i := range offers {
		o := &offers[i]
		o.template = cmp.Or(o.template, common.template, os.Getenv("GOCLUST_CHAT_TEMPLATE"))
		o.draft = cmp.Or(o.draft, common.draft, os.Getenv("GOCLUST_DRAFT"))
		o.mmproj = cmp.Or(o.mmproj, common.mmproj, os.Getenv("GOCLUST_MMPROJ"))
		o.names = o.findNames()
	}
	// A script may say the same thing twice, as it may of any flag.
	offers = slices.CompactFunc(offers, func(a, b offer) bool {
		return a.model == b.model && a.template == b.template && a.draft == b.draft && a.mmproj == b.mmproj && slices.Equal(a.aliases, b.aliases)
	})
	return offers, checkNames(c, offers)
}

func checkNames(c *cli.Context, offers []offer) error {
	owners := map[string]int{}
	for i, o := range offers {
		for _, name := range o.names {
			if len(o.aliases) > 0 && (name == "" || strings.Map(printable, name) != name) {
				return usageErrorf(c, "an alias must be printable and not empty, which %q is not", name)
			}
			if owner, taken := owners[server.FoldName(name)]; taken && owner != i {
				return usageErrorf(c, "two models are named %q; put --alias NAME after one of them", name)
			}
			owners[server.FoldName(name)] = i
		}
	}
	return nil
}

// findNames returns ones that tell nothing of our folders.
func (o offer) findNames() (names []string) {
	for _, list := range o.aliases {
		for name := range strings.SplitSeq(list, ",") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	if names != nil {
		return names
	}
	if name, ok := strings.CutPrefix(o.model, "hf:"); ok {
		return []string{name}
	}
	// What is no file here, but is found all the same or has a tag, is one of Ollama's.
	if _, err := os.Stat(o.model); err != nil && !filepath.IsAbs(o.model) && !strings.HasSuffix(o.model, ".gguf") {
		if strings.Contains(o.model, ":") || isHere(o.model) {
			return []string{o.model}
		}
	}
	path, _ := filepath.Abs(o.model)
	return []string{strings.TrimSuffix(filepath.Base(cmp.Or(path, o.model)), ".gguf")}
}

func isHere(model string) bool {
	_, err := engine.Describe(context.Background(), model)
	return err == nil
}

// A shelf makes sources of offers.
type shelf struct {
	*lead
	several bool
}

// isAlone reports whether no other host can have a model that this one lacks.
func (s *shelf) isAlone() bool {
	select {
	case <-s.briefed:
	case <-s.c.Done():
	}
	return len(s.cluster().Hosts) < 2 && s.invite == ""
}

// source finds what mistakes it can, since one of several models is loaded long after the start.
func (s *shelf) source(o offer) (server.Source, error) {
	template, err := readTemplateAt(s.c.Context, o.template)
	if err != nil {
		return server.Source{}, whereMissing(s.comm, err)
	}
	if s.several && s.isAlone() && !strings.HasPrefix(o.model, "hf:") {
		if _, err := engine.Describe(s.c.Context, o.model); err != nil {
			return server.Source{}, err
		}
	}
	return server.Source{
		Names: o.names,
		Load: func(ctx context.Context, makeRoom func() bool) (server.Model, *engine.Template, error) {
			return s.open(ctx, o, template, makeRoom)
		},
		Inspect: func(ctx context.Context) (dialect.Facts, error) {
			description, err := engine.Describe(ctx, o.model)
			if err != nil {
				return dialect.Facts{}, err
			}
			vocab, err := engine.OpenLocalTokenizer(o.model)
			if err != nil {
				return dialect.Facts{}, err
			}
			parsed, _ := vocab.Template(template) // the load says why it has none
			return server.NewFacts(description, vocab, parsed), nil
		},
	}, nil
}

func (s *shelf) open(ctx context.Context, o offer, source string, makeRoom func() bool) (server.Model, *engine.Template, error) {
	select {
	case <-s.formed:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	opts, finish := modelOptions(s.c, s.comm)
	opts.Draft, opts.MMProj, opts.MakeRoom = draftOf(s.c, o.draft), o.mmproj, makeRoom
	start, log := time.Now(), s.c.App.ErrWriter
	m, err := s.group.Load(ctx, o.model, opts)
	finish()
	if err != nil {
		return nil, nil, err
	}
	var template *engine.Template
	if m.Describe().Kind == engine.Generation {
		template, err = parseTemplate(m.Tokenizer(), o.template, source)
	}
	if err != nil && source != "" {
		_ = m.Close(ctx) // the template's fault is the one to tell
		return nil, nil, err
	}
	info := m.Info()
	if s.several {
		info.Name = o.names[0]
	}
	fmt.Fprintln(log, describe(info, m.Placement(), time.Since(start)))
	if err != nil {
		fmt.Fprintf(log, "only /v1/completions will work: %v\n", err)
	}
	return m, template, nil
}
