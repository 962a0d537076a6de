/* Halos in replicated calls. A halo has neither an owner nor a record. Reading it reads a part of
 * each handle with an owner that it overlaps, and only those cells travel (borders.h).
 *
 * Only the replicated thread calls this. It keeps no state. */
#ifndef RIGEL_MPI_HALOS_H
#define RIGEL_MPI_HALOS_H

#include "history.h"

/* find_owned that also takes a halo, if `mode` only reads. The record is then that of the piece
 * which it surrounds, and stands for it in the choice of a rank. */
rigel_status halos_find_operand(rigel_handle handle, rigel_mode mode, struct record **record,
                                struct site site);

/* step_add_handle and copies_prepare for a handle that halos_find_operand has accepted. */
void halos_add_operand(struct step *step, rigel_handle handle, rigel_mode mode);
void halos_prepare_operand(const struct step *step, rigel_handle handle, rigel_mode mode, int rank);

/* Whether the handle is a halo, and `test` holds for a handle with an owner that it overlaps. */
bool halos_overlap_any(rigel_handle handle, bool test(const struct record *));

#endif
