/* A snapshot is the handle that starpu_data_dup_ro gives. For as long as neither it nor its source
 * is written, later calls give the same one, and it ends with the last of their unregisters.
 *
 * Any thread may call these. One lock protects the links and the counts. A write takes no lock: it
 * only clears flags, in handle_note_write. */
#ifndef RIGEL_STARPU_DATA_SNAPSHOTS_H
#define RIGEL_STARPU_DATA_SNAPSHOTS_H

#include "data/handle.h"

/* The source's snapshot, with one more user; NULL if it has none that is current. */
data_record *snapshot_share(data_record *source);

/* Call once the copy into the new handle has been submitted. */
void snapshot_note(data_record *source, data_record *snapshot);

/* Call for each unregister. True if the handle is a snapshot that others still use, and stays. */
bool snapshot_release(data_record *handle);

#endif
