// Package exchange passes Go values and errors between ranks while a model
// loads. It encodes with gob, so it is not for the steps of a running model.
package exchange

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// maxMessage is far above the headers of any model.
const maxMessage = 1 << 28

func encode(value any) ([]byte, error) {
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(value)
	return buf.Bytes(), err
}

func decode[T any](data []byte) (value T, err error) {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return value, fmt.Errorf("another rank sent an unreadable %T: %w; run the same goclust on every host", value, err)
	}
	return value, nil
}

// Send sends a value to one rank.
func Send[T any](ctx context.Context, c *ranks.Comm, to int, tag ranks.Tag, value T) error {
	data, err := encode(value)
	if err != nil {
		return err
	}
	return ranks.Send(ctx, c, to, tag, data)
}

// Recv returns a value from [Send], and the rank that sent it.
func Recv[T any](ctx context.Context, c *ranks.Comm, from int, tag ranks.Tag) (value T, source int, err error) {
	data, status, err := ranks.RecvNew[byte](ctx, c, from, tag, maxMessage)
	if err == nil {
		value, err = decode[T](data)
	}
	return value, status.Source, err
}

// Broadcast returns the root's value on every rank.
func Broadcast[T any](ctx context.Context, c *ranks.Comm, value T, root int) (_ T, err error) {
	var data []byte
	if c.Size() == 1 {
		return value, nil
	}
	if c.Rank() == root {
		if data, err = encode(value); err != nil {
			return value, err
		}
	}
	length := []int64{int64(len(data))}
	if err := collectives.Broadcast(ctx, c, length, root); err != nil {
		return value, err
	}
	if c.Rank() == root {
		return value, collectives.Broadcast(ctx, c, data, root)
	}
	data = make([]byte, length[0])
	if err := collectives.Broadcast(ctx, c, data, root); err != nil {
		return value, err
	}
	return decode[T](data)
}

// gatherTag is apart from those of a model's steps and of a survey.
const gatherTag ranks.Tag = 99

// Gather returns the values of all ranks on rank 0, and nil on the others.
func Gather[T any](ctx context.Context, c *ranks.Comm, mine T) ([]T, error) {
	if c.Rank() != 0 {
		return nil, Send(ctx, c, 0, gatherTag, mine)
	}
	all := []T{mine}
	for rank := 1; rank < c.Size(); rank++ {
		value, _, err := Recv[T](ctx, c, rank, gatherTag)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

// AllGather returns the values of all ranks, in order.
func AllGather[T any](ctx context.Context, c *ranks.Comm, mine T) ([]T, error) {
	if c.Size() == 1 {
		return []T{mine}, nil
	}
	own, err := encode(mine)
	if err != nil {
		return nil, err
	}
	lengths := make([]int64, c.Size())
	if err := collectives.AllGather(ctx, c, lengths, []int64{int64(len(own))}); err != nil {
		return nil, err
	}
	counts, total := make([]int, c.Size()), 0
	for r, n := range lengths {
		counts[r], total = int(n), total+int(n)
	}
	data := make([]byte, total)
	if err := collectives.AllGatherV(ctx, c, data, own, counts); err != nil {
		return nil, err
	}
	all := make([]T, c.Size())
	for r, n := range counts {
		if all[r], err = decode[T](data[:n]); err != nil {
			return nil, err
		}
		data = data[n:]
	}
	return all, nil
}

// A RankError is a failure of one rank, which some others did not have.
type RankError struct {
	Member ranks.Member
	Err    error
}

func (e *RankError) Error() string { return fmt.Sprintf("%s: %v", e.Member, e.Err) }

func (e *RankError) Unwrap() error { return e.Err }

// Error gives every rank the error of the lowest rank that has one. It names
// that rank unless all of them failed.
func Error(ctx context.Context, c *ranks.Comm, mine error) error {
	if c.Size() == 1 {
		return mine
	}
	var text []byte
	if mine != nil {
		text = []byte(mine.Error())
	}
	lengths := make([]int64, c.Size())
	// Another rank may download or read for minutes.
	if err := collectives.AllGather(ranks.Idle(ctx), c, lengths, []int64{int64(len(text))}); err != nil {
		return err
	}
	failed := slices.IndexFunc(lengths, func(n int64) bool { return n > 0 })
	if failed < 0 {
		return nil
	}
	if failed != c.Rank() {
		text = make([]byte, lengths[failed])
	}
	if err := collectives.Broadcast(ctx, c, text, failed); err != nil {
		return err
	}
	// No rank may revoke the Comm before all have the text.
	_ = collectives.Barrier(ctx, c)
	cause := mine
	if failed != c.Rank() {
		cause = errors.New(string(text))
	}
	if slices.Contains(lengths, 0) {
		return &RankError{c.Member(failed), cause}
	}
	return cause
}

// Apart runs work on a new Comm of the same ranks. If it fails on one, the
// others stop waiting for that rank and all return its error, but c stays usable.
func Apart(ctx context.Context, c *ranks.Comm, work func(*ranks.Comm) error) error {
	own, err := c.Split(ctx, 0, c.Rank())
	if err != nil {
		return err
	}
	if err = work(own); err != nil {
		own.Revoke(err)
	}
	if closeErr := own.Close(ranks.Idle(ctx)); err == nil {
		err = closeErr
	}
	cause := err
	if errors.Is(err, ranks.ErrRevoked) {
		cause = nil // only the echo of another rank's
	}
	if agreed := Error(ctx, c, cause); agreed != nil {
		return agreed
	}
	return Error(ctx, c, err)
}

// leaveTag is apart from those of a model's steps and of a survey.
const leaveTag ranks.Tag = 101

// FirstLeavesLast returns on rank 0 only once no other rank waits in an earlier
// call. A failure from then on cannot catch any of them still in that.
func FirstLeavesLast(ctx context.Context, c *ranks.Comm) (err error) {
	if c.Rank() != 0 {
		return ranks.Send(ctx, c, 0, leaveTag, []byte{})
	}
	for rank := 1; rank < c.Size() && err == nil; rank++ {
		_, err = ranks.Recv(ctx, c, rank, leaveTag, []byte{})
	}
	return err
}
