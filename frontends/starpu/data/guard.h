/* A handle's guard is a readers-writer lock on its data. Even without sequential consistency,
 * StarPU keeps a writer apart from every other user of the handle, and Rigel's order then does not.
 *
 * Every hold takes its handle's guard. A body takes those of all its operands if any of them is
 * IS_GUARDED, and is otherwise exempt. Guards are taken all at once or not at all, and only by an
 * access that needs nothing else in order to run. So whoever has a guard waits for no other, and
 * guards cannot deadlock.
 *
 * Rigel fetches the data before a guard is taken, so a write on another node can come in between.
 * refresh.h makes up for that. And Rigel's copy threads take no guard, so a writer also suspends
 * the handle's copies for as long as it is at work.
 *
 * Workers and the program's threads both call these. One mutex protects all guards, and is dropped
 * before a waiter is woken. */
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
 * IS_GUARDED, and gives guards to the exempt bodies that are running on it. */
void guard_start(data_record *handle);

/* Whether a body can run without guards. If so, it must call guard_end_exemption when it is done.
 * That returns true if guard_start has given it guards meanwhile, which it must then drop. */
bool guard_exempts(int worker, struct guarded body);
bool guard_end_exemption(int worker);

bool guard_is_free(struct guarded access);

/* Zero if no hold conflicts with the operand now, or else an event that completes when none does. A
 * task that waits for this does not fetch data that the program is writing, or block a device. */
rigel_event guard_end_of_holds(call_site site, const struct operand *operand);

/* Takes the guards and gives zero, or else queues for them and gives an event that completes once
 * they are taken. */
rigel_event guard_take(call_site site, struct guarded access);

/* Takes the guards, and blocks the thread until it has them. */
void guard_take_or_block(struct guarded access);

void guard_drop(struct guarded access);

/* Keep Rigel from copying the handles that the access writes, and let it again. Call them with the
 * guards taken, around the work. An exempt body that is given guards has only to resume. */
void guard_suspend_copies(struct guarded access);
void guard_resume_copies(struct guarded access);

/* Turns the handle's write hold, if it has one, into a read hold. */
void guard_weaken(data_record *handle);

#endif
