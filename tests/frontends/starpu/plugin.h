/* plugin.c is built twice, as a plug-in before and after an edit. Both have the same layout. */
#ifndef RIGEL_TESTS_STARPU_PLUGIN_H
#define RIGEL_TESTS_STARPU_PLUGIN_H

#include <starpu.h>

struct plugin {
    int (*whole_program)(void); /* from init to shutdown; gives 0 if its result is right */
    void (*declare_dependency)(starpu_tag_t tag, starpu_tag_t after);
    starpu_data_handle_t (*register_own)(int *value); /* with an interface of the plug-in's */
    void (*reduce)(starpu_data_handle_t variable);    /* adds 1, by methods of the plug-in's */
    struct starpu_codelet *failing;                   /* it has no name, but its function has */
};

#endif
