// Command traced is a job whose trace the tests know. Its ranks pass a number round a
// ring and then sum it, and one of them is slow.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"syscall"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

var (
	rounds = flag.Int("rounds", 5, "")
	slow   = flag.Int("slow", 1, "the rank that is")
	pause  = flag.Duration("pause", 20*time.Millisecond, "of that rank in each round")
	then   = flag.String("then", "", "what it does after the rounds: hang, die, or die-once, which is only before a restart")
	field  = flag.String("trace", "", "for Config.Trace")
	hosts  = flag.String("hosts", "", "for Config.Hosts")
)

// lastReport is time enough for one to go out.
const lastReport = 500 * time.Millisecond

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx := context.Background()
	c, err := ranks.Join(ctx, &ranks.Config{Trace: *field, Hosts: *hosts})
	check(err)
	number := []int64{1}
	for range *rounds {
		if c.Rank() == *slow {
			span := c.StartSpan("pause")
			time.Sleep(*pause)
			span.End()
		}
		sent := ranks.StartSend(c, (c.Rank()+1)%c.Size(), 3, []int64{1})
		_, err := ranks.Recv(ctx, c, (c.Rank()+c.Size()-1)%c.Size(), 3, number)
		check(err)
		_, err = sent.Wait(ctx)
		check(err)
		check(collectives.AllReduce(ctx, c, number, number, ranks.Sum))
	}
	if c.Rank() == *slow && *then != "" && (*then != "die-once" || os.Getenv("TORCHELASTIC_RESTART_COUNT") == "0") {
		time.Sleep(lastReport)
		fmt.Println("stuck")
		if *then == "hang" {
			time.Sleep(time.Hour)
		}
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	check(collectives.Barrier(ctx, c))
	check(c.Close(ctx))
}

// check exits as a careless program does, without Close.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
