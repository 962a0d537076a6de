#include "base/sites.h"

#include "../../common/intern.h"

static const char *keep(const char *text) {
    if (!text)
        return NULL;
    size_t length = strlen(text);
    const char *copy = intern(text, length);
    if (!copy)
        out_of_memory(1, length);
    return copy;
}

call_site site_keep(call_site site) {
    return (call_site){keep(site.call), keep(site.file), site.line};
}
