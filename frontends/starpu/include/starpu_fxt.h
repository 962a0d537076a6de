/* Hints for tracing. Rigel's trace covers the whole run, so they have no effect. */
#include <starpu.h>

#ifndef RIGEL_STARPU_FXT_H
#define RIGEL_STARPU_FXT_H

STARPU_RIGEL_BEGIN

void starpu_fxt_autostart_profiling(int autostart);
void starpu_fxt_start_profiling(void);
void starpu_fxt_stop_profiling(void);
void starpu_fxt_trace_user_event(unsigned long code);
void starpu_fxt_trace_user_event_string(const char *text);

STARPU_RIGEL_END

#endif
