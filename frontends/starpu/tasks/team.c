#include "tasks/team.h"

struct member {
    pthread_t thread;
    struct frame frame;
    starpu_cpu_func_t function;
    void *cl_arg;
};

static void call_function(void *arg) {
    struct member *member = arg;
    member->function(member->frame.buffers, member->cl_arg);
    if (member->frame.on_return)
        member->frame.on_return(&member->frame);
}

static void *member_main(void *member) {
    frame_run(&((struct member *)member)->frame, call_function, member);
    return NULL;
}

void team_call_each(struct frame *frame, starpu_cpu_func_t function, void *cl_arg) {
    int size = frame->call->cores, workers[STARPU_NMAXWORKERS];
    struct member *members = allocate((size_t)size, sizeof *members);
    rigel_get_team(frame->call, workers);
    for (int rank = 1; rank < size; rank++) {
        struct member *member = &members[rank];
        *member = (struct member){.frame = *frame, .function = function, .cl_arg = cl_arg};
        member->frame.on_return = NULL;
        member->frame.rank = rank;
        member->frame.worker = workers[rank];
        int error = pthread_create(&member->thread, NULL, member_main, member);
        if (error) /* the ranks that have started may wait for this one */
            die((call_site){.call = "a task"}, "cannot start a thread for rank %d: %s", rank,
                strerror(error));
    }
    function(frame->buffers, cl_arg);
    for (int rank = 1; rank < size; rank++) {
        pthread_join(members[rank].thread, NULL);
        if (members[rank].frame.failure && !frame->failure)
            frame->failure = fail_with("rank %d has reported an error", rank);
    }
    free(members);
}
