/* rigel-sph: dam breaks from the command line. See docs/sph.md. */
#include "run.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int stop_signal;

static void end_by_signal(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

/* A second signal ends the program at once, unless it only echoes the first: timeout(1), for one,
 * signals the process and then its group. */
static void request_stop(int number) {
    static atomic_long first_ms;
    long now_ms = (long)(1000 * seconds_now());
    if (atomic_exchange(&stop_signal, number) == 0)
        first_ms = now_ms;
    else if (now_ms - first_ms > 500)
        end_by_signal(number);
}

static bool stop_requested(void) {
    return stop_signal != 0;
}

static void handle_signals(void) {
    struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a file past its limit is then a write error like any other */
}

static enum outcome obey(char **words) {
    static struct options options;
    if (!parse_options(words, &options)) {
        const char *message = rigel_error_message();
        if (sph_is_leader())
            fprintf(stderr, PROGRAM ": %s; see " PROGRAM " --help\n", message);
        return REFUSED;
    }
    if (!options.help && !options.version) {
        handle_signals();
        return run_simulation(&options, stop_requested);
    }
    if (sph_is_leader() && options.help)
        fputs(options_help, stdout);
    else if (sph_is_leader())
        printf(PROGRAM " %s\n", rigel_version());
    return FINISHED;
}

int main(int argc, char **argv) {
    if (sph_join_ranks() != RIGEL_OK) { /* no rank can know whether another will say so */
        fprintf(stderr, PROGRAM ": %s\n", rigel_error_message());
        return REFUSED;
    }
    enum outcome outcome = obey(argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror(PROGRAM ": cannot write to standard output");
        outcome = FAILED;
    }
    sph_leave_ranks(); /* after the last word, since a launcher ends all once one has failed */
    /* So that a shell's loop over several runs stops too. */
    if (outcome == FINISHED && stop_signal)
        end_by_signal(stop_signal);
    return (int)outcome;
}
