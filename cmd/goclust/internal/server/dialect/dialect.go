// Package dialect is what the server's APIs have in common. Each API only
// translates: its requests into engine.Chat and engine.Request, and tokens into its answers.
package dialect

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine"
)

// An Object is JSON on its way to a client.
type Object = map[string]any

// OrNull makes a null of "".
func OrNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// A Dialect is one API.
type Dialect struct {
	Routes  []Route
	Framing Framing
	// Refusal is the body that tells of an error.
	Refusal func(*Error) Object
	// Params are the API's names for the fields of engine.Chat.
	Params map[string]string
	// Header, if set, is sent by this API's clients alone. It claims the paths that others have too.
	Header string
}

// A Route has either Read or Look.
type Route struct {
	Method, Path string
	// Read makes a job for the model that the request names.
	Read    func(*Exchange) (*Job, error)
	Streams Streaming
	Images  bool // its requests may have them
	// Kind, if set, is that of the encoder that Read needs. Otherwise it needs a model that
	// generates, unless AnyKind will do.
	Kind    engine.Kind
	AnyKind bool
	// Look answers without loading a model.
	Look func(context.Context, *Query) (Object, error)
}

// Streaming says what the field stream does on a route.
type Streaming uint8

// The kinds of route.
const (
	NeverStreams Streaming = iota
	StreamsIfAsked
	StreamsByDefault
)

// A Query is a request that needs no model to be loaded.
type Query struct {
	Fields
	ID     string // the part of the path that is named so
	Client string // stands for its key
	Models Catalog
}

// A Catalog is the models that a server offers.
type Catalog interface {
	List(context.Context) []Listing
	// Find goes by the same names as a request does.
	Find(ctx context.Context, name string) (Listing, error)
}

// A Listing is what is known of a model, loaded or not.
type Listing struct {
	Name    string
	Aliases []string
	Since   time.Time // it has been offered
	Facts
	// These are 0 unless it is loaded.
	Context  int
	GPUBytes int64
}

// Facts are read from a model's files. They are zero while those are out of reach.
type Facts struct {
	engine.Description
	Known            bool
	Template         string // its source, or "" if the model cannot chat
	Reasons, Infills bool
}

// A Model is what reading a request needs of a loaded one.
type Model struct {
	Name      string
	Context   int
	Tokenizer *engine.Tokenizer
	Template  *engine.Template // nil if it has none
	Truncates bool             // unless a request to an encoder says otherwise
	// Recommend puts the sampling of its files, and then the operator's, over an API's own.
	Recommend func(*engine.Request)
}
