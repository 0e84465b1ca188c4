// Package engine runs a language model that is sharded across the ranks of a
// job. Each rank holds only its share of the weights.
//
// Every rank calls [Load]. Rank 0 then calls [Model.Generate] or [Model.Score],
// while the others call [Model.Follow]. At the end all call [Model.Close].
//
// For several models on the same ranks, use a [Group].
package engine
