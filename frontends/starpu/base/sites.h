/* Keeping a call site for a report that may come after the call has returned. Any thread may call
 * this, and it takes no lock. */
#ifndef RIGEL_STARPU_BASE_SITES_H
#define RIGEL_STARPU_BASE_SITES_H

#include "base/layer.h"

/* The site with the layer's own copies of its strings, which last as long as the process. The
 * caller's strings go when its library is unloaded. */
call_site site_keep(call_site site);

#endif
