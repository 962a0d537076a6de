/* What the files that call HDF5 share. */
#ifndef RIGEL_STORE_HDF5_CALLS_H
#define RIGEL_STORE_HDF5_CALLS_H

#include <rigel.h>

#include <hdf5.h>

/* The names in the file; see docs/checkpoints.md. */
#define FORMAT_ATTRIBUTE "rigel_format"
#define SHAPE_ATTRIBUTE "rigel_shape"
#define ARRAY_ATTRIBUTE "rigel_array"
#define DESCRIPTOR_DATASET "descriptor"

/* HDF5 is only called between these two. They keep other threads out, and keep HDF5 from printing
 * its errors. The program's own choice about those is put back. */
rigel_status hdf5_enter(void);
void hdf5_leave(void);

/* Waits for the thread that is inside HDF5, if any, and makes hdf5_enter fail from now on. */
void hdf5_close_for_good(void);

/* Opens the file behind a descriptor to read it, or starts it afresh. Negative after a failure. */
hid_t hdf5_open(int descriptor);
hid_t hdf5_create(int descriptor);

hid_t hdf5_type(rigel_type type);

/* Ends an identifier of any kind. A negative one is fine. */
void hdf5_drop(hid_t id);

#endif
