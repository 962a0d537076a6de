/* RIGEL_GRAPH: every node and edge as it is submitted, in Graphviz's language. Submitting threads
 * fill one trace buffer under the graph lock, and the flusher writes it to the file. */
#ifndef RIGEL_GRAPH_DOT_H
#define RIGEL_GRAPH_DOT_H

#include "graph/task.h"

rigel_status dot_open(void);
void dot_close(void); /* after trace_buffers_close */

/* Draws a node that is about to be inserted. This only fills a buffer, but may use up the graph's
 * credit. Graph lock. */
void dot_add(const struct task *node);

#endif
