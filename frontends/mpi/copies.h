/* The coherence protocol: which messages an access to a handle needs, and which copies it makes
 * stale.
 *
 * The owner has the value, apart from partial results that are not merged yet. Another rank gets a
 * copy when it must read, and keeps it until the next write. Every rank calls these functions with
 * the same arguments, and posts its own end of each message. So the two ends of a copy agree on it
 * without telling each other.
 *
 * A `rank` may be RIGEL_MPI_EVERY_RANK. A handle that every rank owns never travels. Only the
 * replicated thread calls this, so the module has no lock. */
#ifndef RIGEL_MPI_COPIES_H
#define RIGEL_MPI_COPIES_H

#include "borders.h"
#include "history.h"

/* Call these before and after submitting work that accesses the handle on `rank`. The first brings
 * what it reads. The second sends what it writes to the owner, and drops the other copies. */
void copies_prepare(const struct step *step, struct record *record, rigel_mode mode, int rank);
void copies_conclude(const struct step *step, struct record *record, rigel_mode mode, int rank);

/* copies_prepare for a read of only those cells. */
void copies_prepare_cells(const struct step *step, struct record *record, const struct cells *cells,
                          int rank);

/* Instead of copies_conclude, once every rank has asked for a hold to write. `held` is the data as
 * this rank got it, or NULL if it did not. */
void copies_conclude_hold(const struct step *step, struct record *record, const rigel_buffer *held);

/* Has the owner merge the other ranks' partial results. */
void copies_merge(const struct step *step, struct record *record);
void copies_merge_all(const struct step *step);

/* Drops the copies and the partial results, as the value is no longer wanted. */
void copies_discard(struct record *record, struct site site);

/* Drops the copies, and gives their memory back at once. */
void copies_flush(struct record *record, struct site site);
void copies_flush_all(struct site site);

/* copies_flush, except that a rank with an OWN_WRITE keeps the contents. */
void copies_flush_received(struct record *record, struct site site);

/* Drops the copy on `holder`, if there is one, once both of its ends know that it is outdated. */
void copies_end_outdated(struct record *record, int holder, struct site site);

/* These change the owner. Only the first sends it the value. */
void copies_move(const struct step *step, struct record *record, int rank);
void copies_reassign(struct record *record, int rank, struct site site);

/* The handle is ending, or gone. */
void copies_forget(struct record *record);
void copies_close(void);

#endif
