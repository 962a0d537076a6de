/* Handing a packet to Rigel: StarPU's access modes, and the pause. */
#ifndef RIGEL_STARPU_SUBMIT_H
#define RIGEL_STARPU_SUBMIT_H

#include "tasks/codelet.h"
#include "tasks/packet.h"

/* `task` has the argument and any events and callback, and this fills in the rest. It may put other
 * handles into the packet. Gives 0 or a negative errno. */
int submit_packet(call_site site, rigel_task *task, struct choice choice, struct packet *packet,
                  size_t count);

/* A task with an empty body, which no pause holds back. */
rigel_status submit_nothing(call_site site, rigel_task *task);

/* Ends a pause, however deep. */
void pause_cancel(call_site site);

#endif
