#include "commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: rigel info [--json]\n"
    "       rigel inspect FILE [--arch sm_XX]...\n"
    "       rigel timeline TRACE... [-o FILE.svg] [--from TIME] [--to TIME]\n"
    "       rigel --help | --version\n"
    "\n"
    "info     Shows the machine, the workers and the settings in force, as a program started\n"
    "         here would find them. The order is fixed, so two machines can be diffed.\n"
    "inspect  Lists the GPU code in an executable, library, archive or object, and says whether\n"
    "         it runs on this machine's GPUs, or on the named architectures.\n"
    "timeline Draws the files that RIGEL_TRACE wrote as one SVG, on stdout by default. Times, "
    "such\n"
    "         as 20ms, count from the first slice.\n"
    "\n"
    "Exit status: 0 for success; 1 if some of the code does not run on one of those GPUs, or a\n"
    "trace is damaged and drawn in part; 2 for a bad file, setting or command line; 3 if there\n"
    "is no GPU code, or no GPU to judge by.\n";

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
    return rigel_init(config);
}

const char *withheld_setting(const char *name) {
    for (size_t i = 0; i < sizeof withheld / sizeof *withheld; i++)
        if (strcmp(name, withheld[i].name) == 0)
            return withheld[i].value;
    return NULL;
}

int usage_error(const char *complaint, const char *word) {
    fprintf(stderr, "rigel: %s%s%s; see rigel --help\n", complaint, word ? ": " : "",
            word ? word : "");
    return EXIT_TROUBLE;
}

static int run(int argc, char **argv) {
    if (argc < 2)
        return usage_error("a command is missing", NULL);
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return fputs(help, stdout) < 0;
    if (strcmp(argv[1], "--version") == 0)
        return printf("rigel %s\n", rigel_version()) < 0;
    if (strcmp(argv[1], "info") == 0)
        return command_info(argc - 2, argv + 2);
    if (strcmp(argv[1], "inspect") == 0)
        return command_inspect(argc - 2, argv + 2);
    if (strcmp(argv[1], "timeline") == 0)
        return command_timeline(argc - 2, argv + 2);
    return usage_error("no such command", argv[1]);
}

int main(int argc, char **argv) {
    int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("rigel: cannot write");
    return EXIT_TROUBLE;
}
