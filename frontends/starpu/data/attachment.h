/* State that StarPU-MPI attaches to a handle, and that ends with the handle. */
#ifndef RIGEL_STARPU_DATA_ATTACHMENT_H
#define RIGEL_STARPU_DATA_ATTACHMENT_H

/* `end` is called once the handle is gone. It may run on any thread, and must not block. */
struct starpu_rigel_attachment {
    void (*end)(struct starpu_rigel_attachment *attachment);
};

#endif
