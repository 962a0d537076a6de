/* Handles with owners that share memory on this rank: a whole and its pieces, two views, or handles
 * that were registered over each other. Coherence is kept for each handle by itself, so a write to
 * one would be lost to the other. This module refuses or reports such uses. Overlapping handles
 * that were cut from the same registered handle are *relatives*.
 *
 * The runtime does not say when rigel_unpartition ends a piece. The piece's record goes on standing
 * for that part of the whole until the end is noticed. If this rank's copy of it was stale, a
 * *hole* then takes its place, until something is written or received there.
 *
 * The replicated thread calls this, and so does the access check, on any thread. One mutex covers
 * the index (regions.h) and each record's `region`. The access check takes it under the runtime's
 * lock, so its holder must not call the runtime. */
#ifndef RIGEL_MPI_OVERLAPS_H
#define RIGEL_MPI_OVERLAPS_H

#include "records.h"

/* ---- For the replicated thread --------------------------------------------------------------- */

/* Learns where the handle lies. Its whole, if any, must have a record. */
void overlaps_locate(struct record *record);

/* Gives a handle its first owner. Refuses that if another part of the same data has one there. */
rigel_status overlaps_admit(struct record *record, int owner, struct site site);

/* Whether the handle was unregistered, or its view has ended. */
bool overlaps_has_ended(const struct record *record);

/* Forgets a handle that has ended. A stale piece leaves a hole. */
void overlaps_retire(struct record *record, struct site site);

/* These fail the job, by divergence_report_mistake, if a read, a change or a merge of partial
 * results would give a wrong answer. */
void overlaps_check_read(const struct record *record, struct site site);   /* on the owner */
void overlaps_check_change(const struct record *record, struct site site); /* of its memory here */
void overlaps_check_merge(const struct record *record, struct site site);

/* A local write to a whole is lost to a piece that another rank owns, but is fine once the view has
 * ended. The access check cannot ask the runtime which it is. So it allows the write and notes it,
 * and the next replicated call checks it here. */
void overlaps_check_writes_through_wholes(struct site site);

/* A replicated call writes the handle, on whichever rank: drops the copies of its relatives. */
void overlaps_note_write(const struct record *record);

void overlaps_close(void);

/* ---- Also for the access check --------------------------------------------------------------- */

/* Lists the handle's relatives that have owners, and sets `*has_hole` if it overlaps a hole.
 * `has_hole` may be NULL. The caller frees the array. */
struct record **overlaps_relatives(const struct record *record, size_t *count, bool *has_hole);

/* The same for some memory of a registered handle, which must have a region. */
struct record **overlaps_within(const struct record *root, const rigel_buffer *memory,
                                size_t *count, bool *has_hole);

/* Whether a whole above it, at any height, has an owner while the handle itself has none. */
bool overlaps_lies_in_owned(const struct record *record);

/* These return true, and add a reason, if the handle may not be read on its owner, or may not be
 * changed on this rank. */
bool overlaps_forbid_read(const struct record *record, struct text *reason);
bool overlaps_forbid_change(const struct record *record, struct text *reason);

/* Notes that this rank's memory of the handle gets a current value. */
void overlaps_note_filled(struct record *record);

/* The handle is being unregistered, with its pieces. */
void overlaps_note_end(struct record *record);

#endif
