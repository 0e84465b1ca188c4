// Package window lets a rank read, write and update another's memory, with no
// matching call there.
//
// Every rank of a Comm calls [New], and gets its own part of a [Window], or gives
// memory that it has to [OverSlice] or [Over]. A call then names a rank, the target,
// and an offset in that rank's part, or a [Place] there such as a patch of a matrix.
// Within a host it is a plain operation on the memory that New shares. Otherwise it is
// a message, which the target's library answers even while the program there computes.
//
// [NewShared] lays the parts of one host end to end, [NewDynamic] lets ranks attach
// memory as they go, and a Window of [Mixed] holds values of several types. No call
// needs a lock, but each part has one for the program: see [Window.Lock].
//
// # Rules
//
//   - Calls are safe from many goroutines.
//   - One goroutine's calls to one target take effect in the order they were
//     made. The exception is [StartGet], which may see later writes too.
//   - [Put] and [Accumulate] return once their buffer may be changed. They are
//     sure to have taken effect only after [Window.Flush] or [Window.Fence], or
//     after a [Get], [FetchAdd] or [CompareAndSwap] with the same target.
//   - Accumulate, [GetAccumulate], FetchAdd and CompareAndSwap are atomic for each
//     element, wherever their callers run. Put, Get and [Window.Local] are not: an
//     element that is written meanwhile may be left or seen with bytes of both values.
//   - Calls on a Place follow the same rules. Any call on [ranks.Nobody] does nothing.
//
// # Failure
//
// Errors are of type [*ranks.OpError]. A wrong argument, such as a range outside
// the target's part, changes nothing. A Window stops working when a member is
// lost, when the Comm that it was made from fails, or when a context ends a
// call that is under way. It must still be closed.
package window
