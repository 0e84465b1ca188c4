// Package ranks joins the processes of a job, and passes messages between them.
//
// Each process calls [Join] and gets a [Comm], in which it has a rank from 0 to
// Size-1. Run on its own, a program is a job of one; "goclust launch" starts it
// as many. [Send] and [Recv] move slices between two ranks, and package
// collectives has the operations in which all take part.
//
// # Rules
//
//   - Sends and receives are safe from many goroutines. Messages keep their
//     order for each Comm, sender and tag.
//   - A send may return before its receive is posted, or wait for it. Two ranks
//     that send to each other use [SendRecv] or [StartSend].
//   - Once a call or [Request.Wait] returns, its buffer is never touched again.
//   - Cancelling a receive that has no message yet leaves the Comm healthy.
//     Cancelling any other call under way revokes the Comm on every member.
//
// # Failure
//
// A call returns an [*OpError] when a rank that it may depend on dies, freezes,
// gives up or disagrees. A rank that only computes is never taken for lost.
// After a loss, the survivors can [Comm.Shrink] and go on. [Comm.Grow] lets in
// processes that come later.
//
// When a call waits for long, unless it runs under [Idle], the job logs once who
// waits for whom, and at which line. "goclust status" shows that at any time.
package ranks
