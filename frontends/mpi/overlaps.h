/* Handles with owners that share memory on this rank: a whole and its pieces, two views, or handles
 * that were registered over each other. Copies are kept for each handle by itself, so a write to
 * one would be lost to the other.
 *
 * The runtime does not tell when rigel_unpartition ends a piece. Its record goes on standing for
 * that part of the whole until the end is noticed. If this rank's copy of it was stale, a *hole*
 * then takes its place, until something is written or received there.
 */
#ifndef RIGEL_MPI_OVERLAPS_H
#define RIGEL_MPI_OVERLAPS_H

#include "records.h"

/* ---- For the thread in a replicated call ----------------------------------------------------- */

/* Learns where the handle lies. Its whole, if any, must have a record. */
void overlaps_locate(struct record *record);

/* Gives a handle its first owner. Refuses that if another part of the same data has one there. */
rigel_status overlaps_admit(struct record *record, int owner, struct site site);

/* The handle has ended, and its slot is needed. */
void overlaps_retire(struct record *record, struct site site);

/* These end the job with divergence_report_mistake if the call would give a wrong result. */
void overlaps_check_read(const struct record *record, struct site site);   /* on the owner */
void overlaps_check_change(const struct record *record, struct site site); /* of its memory here */
void overlaps_check_merge(const struct record *record, struct site site);

/* A write to a whole is lost to a piece that another rank owns, but it is fine once the view has
 * ended. The access check cannot tell which, so it allows the write, and this looks afterwards. */
void overlaps_check_writes_through_wholes(struct site site);

/* A replicated call writes the handle, on whichever rank. */
void overlaps_note_write(const struct record *record);

void overlaps_close(void);

/* ---- Also for the access check --------------------------------------------------------------- */

/* The records with owners that overlap it and belong to the same data. The caller frees the array.
 * `has_hole` may be NULL. */
struct record **overlaps_relatives(const struct record *record, size_t *count, bool *has_hole);

/* Whether a whole above it, at any height, has an owner while the handle itself has none. */
bool overlaps_lies_in_owned(const struct record *record);

/* Say why the handle may not be read on its owner, or may not be changed here. False if it may. */
bool overlaps_forbid_read(const struct record *record, struct text *reason);
bool overlaps_forbid_change(const struct record *record, struct text *reason);

/* This rank's memory of the handle gets a current value. */
void overlaps_note_filled(struct record *record);

/* The handle is being unregistered, with its pieces. */
void overlaps_note_end(struct record *record);

#endif
