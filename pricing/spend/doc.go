// Package spend holds paid calls to a dollar limit. It needs nothing else of
// Assay but a model's prices, so it can stand before any client:
//
//	wall := spend.New(schema.Dollars(25))
//	try, err := spend.Begin(ctx, wall, listing, spend.Bound{Prompt: int64(len(body)), Output: 1000})
//	if err != nil {
//		return err // it matches spend.ErrWall once the money is gone
//	}
//	usage := send(body)
//	bill, err := try.End(schema.Call{Usage: usage})
//
// A call reserves its worst case before it is sent, and settles for what it cost
// afterwards. It waits while only other reservations are in its way, and is
// refused once it could take the spend over the limit.
//
//   - A [Wall] is the limit. [New] keeps one in memory, and [Open] keeps a journal,
//     in which a reservation that a crash leaves open counts in full.
//   - A [Meter] is what a paying program is given: a wall, or an [Account] at one.
//   - A [Try] is one request. It holds the rule for what that is charged.
//
// # The bound
//
// While no call costs more than its worst case, the spend never passes the limit.
// A server can break that by ignoring the output limit, or by charging above its
// list price. The whole of such a call is counted, and every later call reserves
// the largest excess so far on top. The spend can then pass the limit only by
// what the calls in flight together cost beyond their reservations. To keep a
// server that does so from the start down to one such call, let one call end
// before sending more.
package spend
