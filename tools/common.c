#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *command_name;

static struct {
    const char *name;
    char *value;
} withheld[] = {{"RIGEL_TRACE", NULL}, {"RIGEL_GRAPH", NULL}};

rigel_status init_without_files(const rigel_config *config) {
    for (size_t i = 0; i < sizeof withheld / sizeof *withheld; i++) {
        const char *value = getenv(withheld[i].name);
        if (value && *value)
            withheld[i].value = strdup(value);
        unsetenv(withheld[i].name);
    }
    return rigel_init_at(config, sizeof *config, NULL, 0); /* our line would not help the user */
}

const char *withheld_setting(const char *name) {
    for (size_t i = 0; i < sizeof withheld / sizeof *withheld; i++)
        if (strcmp(name, withheld[i].name) == 0)
            return withheld[i].value;
    return NULL;
}

int usage_error(const char *complaint, const char *word) {
    fprintf(stderr, "rigel: %s%s%s; see rigel %s%s--help\n", complaint, word ? ": " : "",
            word ? word : "", command_name ? command_name : "", command_name ? " " : "");
    return EXIT_TROUBLE;
}
