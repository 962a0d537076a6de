/* The two bodies that Rigel calls, which call the program's functions. */
#ifndef RIGEL_STARPU_BODY_H
#define RIGEL_STARPU_BODY_H

#include "base/layer.h"

/* Also for a simulated device, on its memory. */
int body_on_cpu(const rigel_call *call);
int body_on_gpu(const rigel_call *call);

/* The interface for one of Rigel's buffers, which may be made in `*shape`. */
union shape;
void *interface_for(struct _starpu_data_state *handle, const rigel_buffer *buffer, int device,
                    union shape *shape);

#endif
