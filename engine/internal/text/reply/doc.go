// Package reply turns the tokens that a model generates into its reasoning, text
// that is safe to show, and calls of tools.
//
// A [Reasoning] and a [CallFormat] say which markers a model writes. Most call
// formats are learnt from the chat template, by having that render calls with
// known names. From those two descriptions an [Answer] makes a grammar that holds
// the model to valid calls, and a [Reader] for what the grammar lets through.
//
// Grammars and readers work on the tokenizer's symbols, so that it makes no
// difference whether a marker is a control token, an added token or plain text.
package reply
