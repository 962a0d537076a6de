/* Without sequential consistency, StarPU still keeps a writer apart from every other user of the
 * handle. Rigel's order does not, so each handle has a guard: a lock that readers share.
 *
 * Every hold takes its handle's guard. A body takes those of its operands once any of them is
 * IS_GUARDED. Guards are taken all at once or not at all, and only by an access that needs nothing
 * else in order to run. So whoever has a guard waits for no other, and there is no order to keep.
 *
 * Rigel has fetched the data before a guard is taken, so a write in another memory can slip in
 * between. refresh.h makes up for that. */
#ifndef RIGEL_STARPU_DATA_GUARD_H
#define RIGEL_STARPU_DATA_GUARD_H

#include "base/descriptor.h"
#include "data/handle.h"

/* What one body or hold reads and writes. */
struct guarded {
    const struct operand *operands;
    size_t count;
    bool is_hold;
};

/* Call before an access without sequential consistency is submitted. It makes the handle
 * IS_GUARDED, and takes the guards for bodies that are running on it already. */
void guard_start(data_record *handle);

/* Whether a body can do without guards. If so it must call guard_end_exemption when it is done,
 * which says whether guard_start has given it the guards meanwhile. */
bool guard_exempts(int worker, struct guarded body);
bool guard_end_exemption(int worker);

bool guard_is_free(struct guarded access);

/* Zero if no hold is in the way of the operand now, or else the event that says when none is. A
 * task that waits for this does not fetch data that the program is writing, or keep a device
 * waiting. */
rigel_event guard_end_of_holds(call_site site, const struct operand *operand);

/* Gives zero if it has taken the guards, and otherwise the event that says when it has. */
rigel_event guard_take(call_site site, struct guarded access);

/* The same for a thread that has to wait where it is. */
void guard_take_or_block(struct guarded access);

void guard_drop(struct guarded access);

/* Turns the handle's write hold, if it has one, into a read hold. */
void guard_weaken(data_record *handle);

#endif
