package ranks_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/goclust/goclust/ranks"
)

// Each rank passes a value to the next, round a ring. Run alone, the ring has
// one rank; "goclust launch -n 4" makes it four.
func Example() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	got := make([]float64, 1)
	status, err := ranks.SendRecv(ctx, c, next, 0, []float64{2.5}, previous, 0, got)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rank", c.Rank(), "got", got, "from rank", status.Source)
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 got [2.5] from rank 0
}

// A struct travels as bytes, whose number the receiver need not know.
func ExampleRecvNew() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	type task struct {
		File  string
		Lines []int
	}
	encoded, err := json.Marshal(task{"a.txt", []int{3, 5}})
	if err != nil {
		log.Fatal(err)
	}
	sending := ranks.StartSend(c, (c.Rank()+1)%c.Size(), 0, encoded)
	data, status, err := ranks.RecvNew[byte](ctx, c, ranks.AnySource, 0, 1<<20)
	if err != nil {
		log.Fatal(err)
	}
	var got task
	if err := json.Unmarshal(data, &got); err != nil {
		log.Fatal(err)
	}
	fmt.Println(got, "from rank", status.Source)
	if _, err := sending.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: {a.txt [3 5]} from rank 0
}

func ExampleComm_Revoke() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	waiting := ranks.StartRecv(c, ranks.AnySource, ranks.AnyTag, make([]byte, 64))
	c.Revoke(errors.New("the input is missing"))
	_, err = waiting.Wait(ctx)
	fmt.Println(errors.Is(err, ranks.ErrRevoked), errors.Is(c.Close(ctx), ranks.ErrRevoked))
	// Output: true true
}
