// Package collectives has the operations in which every rank of a Comm takes
// part, for any number of ranks.
//
// All ranks must make the same calls in the same order, with the same element
// type, length, counts, operation and root. If they do not, the Comm stops
// working and its calls return [ranks.ErrMismatch], naming two ranks and both
// calls. A rank whose own result does not depend on the odd one learns of it at
// a later call, or at Close.
//
// A call that is cancelled, or whose arguments are wrong, revokes the Comm,
// because the other ranks would wait for it.
//
// The order in which a reduction combines floats depends on the ranks, hosts,
// links, cores and length, and never on timing. So every run of one job gets the
// same bits.
//
// Once its scratch memory has grown, a collective allocates nothing. A Comm keeps
// up to 16 MiB of that between calls.
//
// # In the background
//
// Each collective has a Start form, such as [StartAllReduce], which returns a
// [ranks.Request] at once and goes on while the program computes. It takes its
// place in the Comm's order when it is called. Any number may be under way, among
// blocking calls and messages, and each rank may wait for them in any order. One
// rank's Start form pairs with another's blocking form, and gives the same bits.
//
// A Request owns its buffers until it is over, so one collective's dst cannot be
// the src of another that is under way. Counts and offsets are free again as soon
// as Start returns. Errors, even of arguments, come from Wait.
//
// Make a Comm's collective calls from one goroutine at a time, in an order that
// the program fixes. Any goroutine may wait. A call that overlaps another's gets
// [ranks.ErrBusy] and has no effect. A mutex is no cure: goroutines would take it
// in another order on each rank, and equal calls would pair up wrongly with no
// error. Give each such goroutine its own Comm, from Split.
//
// Close, Split and Grow first wait for the collectives that are under way.
package collectives
