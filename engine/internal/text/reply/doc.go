// Package reply turns the tokens that a model generates into its answer: text
// that is safe to show, and calls of tools.
//
// How a model writes calls is learnt from its chat template, by having that
// render calls with known names, so there is no list of model families. From
// that one description come a grammar that holds the model to valid calls, and a
// parser for what the grammar lets through.
package reply
