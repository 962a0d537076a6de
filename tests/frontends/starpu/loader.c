/* `loader PLUGIN` is not linked with the layer, which comes and goes with the plug-in. */
#include "plugin.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    for (int round = 0; argc == 2 && round < 2; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        const struct plugin *plugin = library ? dlsym(library, "plugin") : NULL;
        if (!plugin || plugin->whole_program() || dlclose(library)) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
    }
    return argc != 2;
}
