#include "base/sized.h"

#include "base/status.h"

#include <string.h>

rigel_status sized_read(void *ours, size_t our_size, const void *theirs, size_t their_size,
                        const char *type) {
    if (their_size < sizeof(size_t) || their_size > LARGEST_STRUCT)
        return fail(RIGEL_EINVAL,
                    "the %s starts with %zu, which is not its size; is it initialised, and are its "
                    "fields set by name?",
                    type, their_size);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return fail(RIGEL_EINVAL,
                        "the %s sets a field that Rigel " PACKAGE_VERSION
                        " does not have; either the program needs a newer library, or it does not "
                        "set the fields by name",
                        type);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(our_size, their_size));
    return RIGEL_OK;
}

rigel_status sized_write(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    if (!theirs || their_size < sizeof(size_t))
        return fail(RIGEL_EINVAL, "there is no struct to fill");
    size_t filled = MIN(our_size, their_size);
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, filled);
    memcpy(theirs, &filled, sizeof filled);
    return RIGEL_OK;
}
