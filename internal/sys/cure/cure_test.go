package cure

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestOf(t *testing.T) {
	for _, c := range []struct {
		err                    error
		message, problem, cure string
	}{
		{Add(io.EOF, "try %d; or more", 2), "EOF; try 2; or more", "EOF", "try 2; or more"},
		{fmt.Errorf("host a: %w", Add(io.EOF, "retry")), "host a: EOF; retry", "host a: EOF", "retry"},
		{errors.New("one line; another"), "one line; another", "one line; another", ""},
		{Decode("no; route; plug it in"), "no; route; plug it in", "no; route", "plug it in"},
		{Decode("no route"), "no route", "no route", ""},
	} {
		if problem, cure := Of(c.err); c.err.Error() != c.message || problem != c.problem || cure != c.cure {
			t.Errorf("%q has the problem %q and the cure %q; want %+v", c.err, problem, cure, c)
		}
	}
	if !errors.Is(Add(io.EOF, "retry"), io.EOF) {
		t.Error("a cure hides its error")
	}
}
