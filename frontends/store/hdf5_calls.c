#include "hdf5_calls.h"

#include "header.h"
#include "reason.h"

#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_closed;
static struct {
    bool is_replaced;
    H5E_auto2_t print;
    void *arg;
} programs_printer;

rigel_status hdf5_enter(void) {
    pthread_mutex_lock(&lock);
    if (is_closed) {
        pthread_mutex_unlock(&lock);
        return because(RIGEL_ESTATE, "the program is exiting");
    }
    programs_printer.is_replaced =
        H5Eget_auto2(H5E_DEFAULT, &programs_printer.print, &programs_printer.arg) >= 0 &&
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0;
    return RIGEL_OK;
}

void hdf5_leave(void) {
    H5Eclear2(H5E_DEFAULT); /* errors that a thread leaves behind make HDF5 complain at exit */
    if (programs_printer.is_replaced)
        H5Eset_auto2(H5E_DEFAULT, programs_printer.print, programs_printer.arg);
    pthread_mutex_unlock(&lock);
}

void hdf5_close_for_good(void) {
    pthread_mutex_lock(&lock);
    is_closed = true;
    pthread_mutex_unlock(&lock);
}

/* HDF5 opens files only by name. Its default driver insists on finding the real name behind one in
 * /proc, which a deleted file or one in memory lacks. The stdio driver does not. */
static hid_t reach(int descriptor, hid_t creation) {
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), file = -1;
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERS_RELEASE >= 7)
    H5Pset_file_locking(access, false, true); /* some cluster file systems have no locks */
#endif
    /* Large datasets start on a page, so that two tasks never write parts of the same page. */
    if (H5Pset_fapl_stdio(access) >= 0 && H5Pset_alignment(access, 1 << 20, HEADER_BYTES) >= 0)
        file = creation < 0 ? H5Fopen(name, H5F_ACC_RDONLY, access)
                            : H5Fcreate(name, H5F_ACC_TRUNC, creation, access);
    hdf5_drop(access);
    return file;
}

hid_t hdf5_open(int descriptor) {
    return reach(descriptor, -1);
}

hid_t hdf5_create(int descriptor) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t file = H5Pset_userblock(creation, HEADER_BYTES) >= 0 ? reach(descriptor, creation) : -1;
    hdf5_drop(creation);
    return file;
}

hid_t hdf5_type(rigel_type type) {
    switch (type) {
    case RIGEL_FLOAT: return H5T_NATIVE_FLOAT;
    case RIGEL_DOUBLE: return H5T_NATIVE_DOUBLE;
    case RIGEL_INT32: return H5T_NATIVE_INT32;
    case RIGEL_INT64: return H5T_NATIVE_INT64;
    default: return H5T_NATIVE_UINT8;
    }
}

void hdf5_drop(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}
