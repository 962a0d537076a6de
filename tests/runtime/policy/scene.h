/* Scenes in which a placement decision is certain, however busy the machine is.
 *
 * A scene is one run of Rigel with RIGEL_SCHED=auto, on simulated devices of one stream each. Its
 * bodies and copies do no work: they tell the clock how long they took, so Rigel learns exactly
 * the times that the test has chosen. All times are in milliseconds. A test teaches those times,
 * pauses the workers, submits a backlog and then the task in question, and asks where that ran. */
#ifndef RIGEL_TESTS_SCENE_H
#define RIGEL_TESTS_SCENE_H

#include "support/codelets.h"

enum place {
    CPU = -1,
    GPU,
    SECOND_GPU
};

enum {
    BLOCK = 256 << 10 /* large enough for its copies to be timed */
};

/* Ends the scene before, if there is one. `variables` may override the scene's own. */
void open_scene(int cpus, int devices, const char *variables);
void close_scene(void);

/* Moves the clock of every thread forward. */
void pass_seconds(int seconds);

/* ---- Codelets and data ----------------------------------------------------------------------- */

/* A new codelet that takes these times, which Rigel has yet to learn. */
const rigel_codelet *unknown(double cpu_time, double gpu_time);
void set_time(const rigel_codelet *codelet, enum place place, double time);

/* Runs it there, with operands of that size, until Rigel knows its time. */
void teach(const rigel_codelet *codelet, enum place place, size_t bytes);

/* `unknown`, taught everywhere. */
const rigel_codelet *known(double cpu_time, double gpu_time, size_t bytes);

/* Data with no buffer and no contents, so that writing it needs no copy in either direction. */
rigel_handle temporary(size_t bytes);

/* Sets and teaches how long a block takes to or from a device. */
void set_copy_time(double time);

/* BLOCK bytes with contents on the host. */
rigel_handle new_block(void);

/* ---- Tasks ----------------------------------------------------------------------------------- */

struct job {
    rigel_event done;
    atomic_bool has_started;
    enum place place;
};

/* rigel_submit, for the codelets above. */
#define submit(...) submit_job((rigel_task){RIGEL_TASK_FIELDS(__VA_ARGS__)})
struct job *submit_job(rigel_task task);

/* The value for `.on`. */
int tied_to(enum place place);

/* Submits `time` tasks that are known to take 1 ms there. */
void add_backlog(enum place place, int time, int priority);

/* From here on, bodies that start do not return until their place is resumed. */
void pause_workers(void);
void resume(enum place place);

/* The same for copies of blocks. */
void pause_copies(void);
void await_paused_copy(void);

/* These resume all workers and copies, and wait for all tasks. The count leaves out `teach`. */
enum place place_of(const struct job *job);
int count_runs(const rigel_codelet *codelet, enum place place);

#endif
