/* The threads of the CPU workers. For the thread that starts and stops Rigel. */
#ifndef RIGEL_CPU_WORKERS_H
#define RIGEL_CPU_WORKERS_H

#include <rigel.h>

rigel_status workers_start(void);
void workers_stop(void);

#endif
