package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/goclust/goclust/ranks"
)

func TestPatternsChooseFromAnyView(t *testing.T) {
	column, err1 := ranks.Consecutive(1).Repeat(2, 3)
	transposed, err2 := column.Repeat(3, 1)
	backwards, err3 := ranks.Consecutive(1).Repeat(6, -1)
	both, err4 := ranks.JoinPatterns(transposed, ranks.Pattern{}, backwards.Shift(11))
	_, negative := column.Repeat(-1, 1)
	start, end := backwards.Bounds()
	check(t, errors.Join(err1, err2, err3, err4, expect(negative, nil, "negative"),
		equal([]int{start, end, both.Len()}, "[-5 1 12]"), equal([]bool{column.Contiguous(), ranks.Consecutive(3).Contiguous()}, "[false true]")))
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		values := []int16{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
		v := ranks.ViewOf(values)
		if c.Rank() == 1 {
			return errors.Join(ranks.Send(ctx, c, 0, 0, v.Select(both)), ranks.Send(ctx, c, 0, 0, v.Strided(6, 1, 2).Select(transposed)))
		}
		return errors.Join(
			errOf(ranks.Recv(ctx, c, 1, 0, values)), equal(values, "[0 3 1 4 2 5 11 10 9 8 7 6]"),
			errOf(ranks.Recv(ctx, c, 1, 0, v.Select(backwards.Shift(5)))), equal(values[:6], "[10 4 8 2 6 0]"))
	})
}

func TestViewAsTakesTheChosenBytes(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			return ranks.Send(ctx, c, 0, 0, ranks.ViewAs[uint16](ranks.ViewOfBytes([]byte{1, 9, 0, 9, 2, 9, 1}).Strided(4, 1, 2)))
		}
		got := make([]uint16, 2)
		return errors.Join(errOf(ranks.Recv(ctx, c, 1, 0, got)), equal(got, "[1 258]"))
	})
}

func TestPatternsOutOfRangePanicWithTheCause(t *testing.T) {
	v := ranks.ViewOf(make([]byte, 6))
	for want, choose := range map[string]func(){
		"Select: the pattern reaches from element -1 up to 1, but there are 6": func() { v.Select(ranks.Consecutive(2).Shift(-1)) },
		"Consecutive: the number of elements cannot be negative":               func() { ranks.Consecutive(-1) },
		"ranks.ViewAs: 6 bytes are not a whole number of int32":                func() { ranks.ViewAs[int32](v) },
	} {
		func() {
			defer func() { check(t, equal(fmt.Sprint(recover()), want)) }()
			choose()
		}()
	}
}
