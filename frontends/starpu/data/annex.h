#ifndef RIGEL_STARPU_DATA_ANNEX_H
#define RIGEL_STARPU_DATA_ANNEX_H

/* Something that lives as long as a handle. `end` may run on any thread, and must not block. */
struct starpu_rigel_annex {
    void (*end)(struct starpu_rigel_annex *annex);
};

#endif
