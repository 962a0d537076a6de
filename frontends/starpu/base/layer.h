#ifndef RIGEL_STARPU_BASE_LAYER_H
#define RIGEL_STARPU_BASE_LAYER_H

#include "base/alloc.h"
#include "base/report.h"

static inline rigel_status end_call_as(rigel_status status) {
    rigel_set_call_name(NULL);
    return status;
}

/* AS(site, rigel_wait_at, event) makes that call in the name and at the site of StarPU's. */
#define AS(site, function, ...) \
    (rigel_set_call_name((site).call), end_call_as(function(__VA_ARGS__, (site).file, (site).line)))

static inline rigel_status wait_all_as(call_site site) {
    rigel_set_call_name(site.call);
    return end_call_as(rigel_wait_all_at(site.file, site.line));
}

#endif
