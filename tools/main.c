#include "commands.h"
#include "common.h"

#include <stdio.h>
#include <string.h>

static const char general_help[] =
    "Usage: rigel info [--json]\n"
    "       rigel inspect FILE [--arch sm_XX]...\n"
    "       rigel timeline TRACE... [-o FILE.svg] [--from TIME] [--to TIME]\n"
    "Looks at the machine, the programs and the traces of the Rigel task runtime.\n"
    "\n"
    "  info       show the machine, the workers and the settings in force\n"
    "  inspect    list the GPU code in a file, and say which GPUs can run it\n"
    "  timeline   draw the traces that RIGEL_TRACE wrote\n"
    "\n"
    "  -h, --help   show this help; after a command, show that command's\n"
    "  --version    show Rigel's version\n"
    "\n"
    "The manual pages are rigel(1) for this tool and rigel(7) for the settings.\n";

static const char info_help[] =
    "Usage: rigel info [--json]\n"
    "Shows the machine, the workers and the settings in force, as a program started\n"
    "here would find them. The order is fixed, so two machines can be diffed.\n"
    "\n"
    "  --json       print one JSON object instead of a line for each fact\n"
    "  -h, --help   show this help\n"
    "  --version    show Rigel's version\n"
    "\n"
    "Exit status: 0 for success; 2 for a bad setting or command line.\n";

static const char inspect_help[] =
    "Usage: rigel inspect FILE [--arch sm_XX]...\n"
    "Lists the GPU code in an executable, library, archive or object, and says\n"
    "whether it runs on this machine's GPUs.\n"
    "\n"
    "  --arch sm_XX   judge by this architecture instead; repeatable\n"
    "  -h, --help     show this help\n"
    "  --version      show Rigel's version\n"
    "\n"
    "Exit status: 0 if all the code runs on all those GPUs; 1 if some does not;\n"
    "2 for a bad file, setting or command line; 3 if there is no GPU code, or no GPU\n"
    "to judge by.\n";

static const char timeline_help[] =
    "Usage: rigel timeline TRACE... [-o FILE.svg] [--from TIME] [--to TIME]\n"
    "Draws the files that RIGEL_TRACE wrote as one SVG picture. A TIME, such as 20ms,\n"
    "counts from the first thing that the traces show.\n"
    "\n"
    "  -o FILE.svg   write the picture there (default: standard output or, if that\n"
    "                is a terminal, TRACE.svg)\n"
    "  --from TIME   start the picture at this time\n"
    "  --to TIME     end it at this time\n"
    "  -h, --help    show this help\n"
    "  --version     show Rigel's version\n"
    "\n"
    "Exit status: 0 for success; 1 if a trace is damaged and is drawn in part; 2 for\n"
    "a bad file or command line.\n";

static const struct command {
    const char *name;
    int (*run)(int count, char **words);
    const char *help;
} commands[] = {{"info", command_info, info_help},
                {"inspect", command_inspect, inspect_help},
                {"timeline", command_timeline, timeline_help}};

static int run(int argc, char **argv) {
    if (argc < 2)
        return usage_error("a command is missing", NULL);
    const struct command *chosen = NULL;
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            chosen = &commands[i];
    command_name = chosen ? chosen->name : NULL;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return fputs(chosen ? chosen->help : general_help, stdout) < 0;
        if (strcmp(argv[i], "--version") == 0)
            return printf("rigel %s\n", rigel_version()) < 0;
    }
    return chosen ? chosen->run(argc - 2, argv + 2) : usage_error("no such command", argv[1]);
}

int main(int argc, char **argv) {
    int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("rigel: cannot write");
    return EXIT_TROUBLE;
}
