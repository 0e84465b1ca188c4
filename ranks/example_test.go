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

// A struct with a string or a slice is encoded into bytes, whose number the receiver
// need not know.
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

// The last column of a matrix goes to the first of the next rank's, with no copy of either.
func ExampleView_Strided() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	const rows, columns = 2, 3
	matrix := []float64{
		1, 2, 3,
		4, 5, 6,
	}
	column := func(j int) ranks.View { return ranks.ViewOf(matrix[j:]).Strided(rows, 1, columns) }
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	if _, err := ranks.SendRecv(ctx, c, next, 0, column(2), previous, 0, column(0)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(matrix)
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: [3 2 3 6 5 6]
}

// Some particles are sent from where they lie, and arrive side by side.
func ExampleView_Indexed() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	type particle struct {
		ID   int32
		X, Y float32
	}
	particles := []particle{{1, 0.9, 0}, {2, 0.5, 0}, {3, 1.1, 0.2}}
	sending := ranks.StartSend(c, (c.Rank()+1)%c.Size(), 0, ranks.ViewOf(particles).Indexed([]int{2, 0}))
	arrived, _, err := ranks.RecvNew[particle](ctx, c, ranks.AnySource, 0, 1000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(arrived)
	if _, err := sending.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: [{3 1.1 0.2} {1 0.9 0}]
}

// A rank learns how long a message is, and appends it to what it has.
func ExampleProbe() {
	ctx := context.Background()
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	sending := ranks.StartSend(c, (c.Rank()+1)%c.Size(), 7, []int32{20, 30})
	status, err := ranks.Probe(ctx, c, ranks.AnySource, ranks.AnyTag)
	if err != nil {
		log.Fatal(err)
	}
	values := append([]int32{10}, make([]int32, status.Count)...)
	if _, err := ranks.Recv(ctx, c, status.Source, status.Tag, values[1:]); err != nil {
		log.Fatal(err)
	}
	fmt.Println(values, "with tag", status.Tag)
	if _, err := sending.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	if err := c.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: [10 20 30] with tag 7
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
