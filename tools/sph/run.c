/* The program thread advances the solver and asks for snapshots. Everything that is written, drawn
 * or measured on the way is done by the solver's readers, which are tasks beside the computation.
 *
 * Under mpirun all ranks do the stepping alike. The leader alone reads, writes and prints.
 */
#include "run.h"
#include "progress.h"
#include "resume.h"
#include "settings.h"
#include "summary.h"
#include "vtk.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A moment of the run: it has come once either is reached. */
struct moment {
    double time;
    uint64_t steps;
};

static const struct moment never = {INFINITY, NO_STEP_LIMIT};

static enum outcome complain(enum outcome outcome) {
    const char *message = rigel_error_message();
    fflush(stdout);
    if (sph_is_leader())
        fprintf(stderr, PROGRAM ": %s\n", message);
    return outcome;
}

/* Lets all ranks take the same branch. If not, there is a message. */
static bool holds_on_all_ranks(bool holds) {
    return sph_agree(holds ? RIGEL_OK : RIGEL_ECANCELED) == RIGEL_OK;
}

/* ---- The readers ----------------------------------------------------------------------------- */

/* What a task returns, given whether its work succeeded. */
static int task_result(struct run *run, bool ok) {
    char cause[PATH_MAX];
    if (ok)
        return 0;
    snprintf(cause, sizeof cause, "%s", rigel_error_message());
    if (!atomic_exchange(&run->cause_claimed, true)) {
        memcpy(run->cause, cause, strlen(cause) + 1);
        run->cause_ready = true;
    }
    return rigel_fail(cause);
}

static int record_reading(void *arg, const sph_reading *reading) {
    struct run *run = arg;
    return task_result(
        run, instruments_record(&run->gauges, reading->time, reading->levels) &&
                 instruments_record(&run->probes, reading->time, reading->pressures) &&
                 instruments_record(&run->raw_probes, reading->time, reading->raw_pressures));
}

static int write_frame(void *arg, const sph_snapshot *snapshot) {
    struct run *run = arg;
    unsigned frame = run->frames_written;
    run->frame_times[frame] = snapshot->time;
    bool ok = (frame > 0 || vtk_write_walls(&run->folder, snapshot)) &&
              vtk_write_fluid(&run->folder, frame, snapshot) &&
              vtk_write_series(&run->folder, run->frame_times, frame + 1) &&
              picture_write(run->picture, &run->folder, frame, snapshot);
    run->frames_written += ok;
    return task_result(run, ok);
}

static int take_sample(void *arg, const sph_snapshot *snapshot) {
    struct run *run = arg;
    return task_result(run, run->scoring->sample(&run->comparison, snapshot));
}

/* ---- Stepping -------------------------------------------------------------------------------- */

static bool has_come(struct moment moment, const sph_state *state) {
    return state->time >= moment.time || state->steps >= moment.steps;
}

static struct moment earlier(struct moment a, struct moment b) {
    return (struct moment){fmin(a.time, b.time), a.steps < b.steps ? a.steps : b.steps};
}

/* The frames divide the run evenly. The last is not among these: it shows wherever the run ends. */
static struct moment frame_moment(const struct options *options, unsigned frame) {
    if (frame + 1 >= options->frames)
        return never;
    if (frame == 0)
        return (struct moment){0, 0};
    double parts = options->frames - 1;
    struct moment moment = {options->time * frame / parts, options->steps};
    if (options->steps != NO_STEP_LIMIT)
        moment.steps = (uint64_t)ceil((double)options->steps * frame / parts);
    return moment;
}

static struct moment sample_moment(const struct comparison *comparison, unsigned sample) {
    double time = sample * comparison->sample_interval;
    return time < comparison->sample_until ? (struct moment){time, NO_STEP_LIMIT} : never;
}

static bool take_snapshot(struct run *run, sph_snapshot_reader *read) {
    return sph_take_snapshot(run->simulation, read, run) == RIGEL_OK;
}

/* So that all ranks act on it, after the same step. */
static bool holds_on_any_rank(bool holds) {
    if (holds_on_all_ranks(!holds))
        return false;
    (void)rigel_error_message();
    return true;
}

/* None is begun while the last is still being written, since the steps would have to wait. */
static bool save_if_due(struct run *run, const struct progress *progress) {
    if (isinf(run->options->checkpoint_every))
        return true;
    rigel_status last = rigel_try_wait(run->saved);
    bool is_writing = last == RIGEL_EBUSY && rigel_error_message();
    if (sph_agree(is_writing ? RIGEL_OK : last) != RIGEL_OK)
        return false;
    double now = seconds_now();
    if (!holds_on_any_rank(sph_is_leader() && !is_writing &&
                           now - run->saved_at >= run->options->checkpoint_every))
        return true;
    run->saved_at = now;
    run->seconds = now - progress->started;
    return resume_save(run);
}

static bool save_at_the_end(struct run *run) {
    return !has_checkpoints(run->options) ||
           (resume_save(run) && sph_agree(rigel_wait(run->saved)) == RIGEL_OK);
}

/* Checkpoints come between the batches of steps that there would be without them. The batches
 * decide at which step a frame is taken and the run ends, so a resumed run keeps those too. */
static bool step_to_the_end(struct run *run, struct progress *progress) {
    const struct options *options = run->options;
    const sph_state *state = sph_state_of(run->simulation);
    const struct moment end = {options->time, options->steps};
    while (!has_come(end, state) && !holds_on_any_rank(run->stop_requested())) {
        if (!save_if_due(run, progress))
            return false;
        /* One step may pass several moments, and then serves for them all. */
        unsigned frame = run->next_frame, sample = run->next_sample;
        while (has_come(frame_moment(options, frame), state))
            frame++;
        while (has_come(sample_moment(&run->comparison, sample), state))
            sample++;
        if ((frame > run->next_frame && !take_snapshot(run, write_frame)) ||
            (sample > run->next_sample && !take_snapshot(run, take_sample)))
            return false;
        run->next_frame = frame;
        run->next_sample = sample;

        struct moment next = earlier(
            end, earlier(frame_moment(options, frame), sample_moment(&run->comparison, sample)));
        if (sph_advance(run->simulation, next.time, next.steps) != RIGEL_OK)
            return false;
        if (sph_is_leader())
            progress_show(progress,
                          fmax(state->time / end.time, (double)state->steps / (double)end.steps),
                          state);
    }
    return true;
}

static enum outcome complain_of_failure(struct run *run) {
    char plain[PATH_MAX];
    const char *about_checkpoint = strstr(rigel_error_message(), "cannot save \"");
    if (run->cause_ready || about_checkpoint) {
        snprintf(plain, sizeof plain, "%s", run->cause_ready ? run->cause : about_checkpoint);
        rigel_fail(plain);
    }
    return complain(FAILED);
}

/* With its arrays, since the simulation's own are freed with it. */
static void copy_state(struct run *run) {
    run->state = *sph_state_of(run->simulation);
    sph_setup *setup = &run->state.setup;
    setup->water = memcpy(run->water, setup->water, setup->water_count * sizeof(sph_box));
    setup->obstacles =
        memcpy(run->obstacles, setup->obstacles, setup->obstacle_count * sizeof(sph_box));
    setup->gauges = run->options->gauges;
    setup->probes = run->options->probes;
}

static enum outcome simulate(struct run *run) {
    struct progress progress;
    progress_start(&progress);
    run->saved_at = progress.started;
    progress.started -= run->seconds;
    bool ok = step_to_the_end(run, &progress);
    run->seconds = seconds_now() - progress.started;
    copy_state(run);
    progress_end(&progress);
    /* Before the last frame, which an interrupted run would not have taken if it had gone on. */
    ok = ok && save_at_the_end(run) && (!run->options->frames || take_snapshot(run, write_frame)) &&
         (!run->scoring || !run->scoring->sample || take_snapshot(run, take_sample));
    if (!ok)
        return complain_of_failure(run);

    rigel_status status = sph_destroy(run->simulation);
    run->simulation = NULL;
    ok = status == RIGEL_OK && instruments_close_table(&run->gauges) &&
         instruments_close_table(&run->probes) && instruments_close_table(&run->raw_probes);
    return ok ? FINISHED : complain_of_failure(run);
}

/* ---- Before and after ------------------------------------------------------------------------ */

/* The measurements say when samples are due, which every rank must know. */
static bool prepare_scores(struct run *run) {
    struct comparison *comparison = &run->comparison;
    return holds_on_all_ranks(!sph_is_leader() ||
                              run->scoring->prepare(comparison, run->options->compare)) &&
           sph_broadcast(&comparison->sample_interval, sizeof(double), SPH_LEADER) == RIGEL_OK &&
           sph_broadcast(&comparison->sample_until, sizeof(double), SPH_LEADER) == RIGEL_OK;
}

static rigel_status create_simulation(struct run *run) {
    const struct options *options = run->options;
    bool scored = run->scoring && run->scoring->uses_instruments;
    sph_setup setup = options->setup;
    if (!options->out && !options->own_instruments && !scored)
        setup.gauge_count = setup.probe_count = 0;
    if (setup.gauge_count || setup.probe_count) {
        setup.read = record_reading;
        setup.read_arg = run;
    }
    instruments_init(&run->gauges, GAUGES, &setup);
    instruments_init(&run->probes, PROBES, &setup);
    instruments_init(&run->raw_probes, RAW_PROBES, &setup);
    if (scored) {
        run->gauges.remembered = options->flow_case->setup.gauge_count;
        run->probes.remembered = options->flow_case->setup.probe_count;
    }
    return sph_create(&setup, &run->simulation);
}

static struct folder_plan plan_output(const struct run *run) {
    const struct options *options = run->options;
    return (struct folder_plan){.frames = options->frames > 0,
                                .gauges = options->out && options->setup.gauge_count,
                                .probes = options->out && options->setup.probe_count,
                                .plots = run->scoring ? options->flow_case->name : NULL,
                                .checkpoint = has_checkpoints(options),
                                .whole = options->out != NULL,
                                .continues = run->keeps_files,
                                .overwrite = options->overwrite};
}

static bool spares_results(const struct run *run) {
    struct folder_plan plan = plan_output(run);
    return (!plan.whole && !plan.plots) ||
           folder_spares_results(plan.whole ? run->options->out : ".", &plan);
}

static bool prepare_frames(struct run *run) {
    if (!run->options->frames)
        return true;
    run->picture = picture_create(&sph_state_of(run->simulation)->setup);
    run->frame_times = calloc(run->options->frames, sizeof *run->frame_times);
    return (run->picture && run->frame_times) || FAIL("out of memory for the frames");
}

static bool open_output(struct run *run) {
    const struct options *options = run->options;
    struct folder_plan plan = plan_output(run);
    if (!options->out)
        return !plan.plots || folder_open(&run->folder, ".", &plan);
    bool (*open_table)(struct instruments *, const struct folder *) =
        run->is_resumed ? instruments_continue_table : instruments_open_table;
    return folder_open(&run->folder, options->out, &plan) &&
           write_settings(&run->folder, options, sph_state_of(run->simulation), NULL) &&
           open_table(&run->gauges, &run->folder) && open_table(&run->probes, &run->folder) &&
           open_table(&run->raw_probes, &run->folder) &&
           (!run->frames_written ||
            vtk_write_series(&run->folder, run->frame_times, run->frames_written));
}

/* With --resume, only the checkpoint or the settings tell whether the folder's files may be used.
 */
static bool resume(struct run *run) {
    return resume_load(run) &&
           holds_on_all_ranks(!sph_is_leader() || run->keeps_files || spares_results(run));
}

static void print_start(const struct run *run) {
    const sph_state *state = sph_state_of(run->simulation);
    print_setup(run->options, state);
    if (run->is_resumed)
        printf("Resumed at %.6g s, after %" PRIu64 " steps.\n", state->time, state->steps);
    else if (run->options->resume)
        printf("There is no checkpoint in %s yet, so the run starts from the beginning.\n",
               run->options->out);
    fflush(stdout);
}

static void print_files(const struct run *run) {
    const char *out = run->options->out;
    if (run->frames_written) {
        printf("Frames: %s/" FRAME_FILE, out, 0U);
        if (run->frames_written > 1)
            printf(" to " FRAME_FILE, run->frames_written - 1);
        printf(", and %s/" SERIES_FILE " for ParaView\n", out);
    }
    if (run->gauges.count)
        printf("Levels: %s/" GAUGES_FILE "\n", out);
    if (run->probes.count)
        printf("Pressures: %s/" PROBES_FILE ", and unfiltered in %s/" RAW_PROBES_FILE "\n", out,
               out);
    if (has_checkpoints(run->options))
        printf("Checkpoint: %s/" CHECKPOINT_FILE "\n", out);
    printf("Settings: %s/" SETTINGS_FILE "\n", out);
}

static enum outcome report(struct run *run) {
    const struct options *options = run->options;
    bool is_complete = has_come((struct moment){options->time, options->steps}, &run->state);
    if (!is_complete)
        puts(has_checkpoints(options) ? "Interrupted. To go on, give the same options and --resume."
                                      : "Interrupted.");
    if (options->out && !write_settings(&run->folder, options, &run->state,
                                        is_complete ? "Finished" : "Interrupted"))
        return complain(FAILED);
    if (run->state.steps == 0)
        return FINISHED;
    if (options->out) {
        print_files(run);
    } else if (options->own_instruments) {
        instruments_print_latest(&run->gauges);
        instruments_print_latest(&run->probes);
    }
    run->comparison.state = &run->state;
    run->comparison.levels = run->gauges.history;
    run->comparison.pressures = run->probes.history;
    run->comparison.folder = &run->folder;
    bool ok = !run->scoring || comparison_finish(&run->comparison, run->scoring);
    print_result(&run->state, run->seconds, run->gauges.count || run->probes.count,
                 options->frames || run->comparison.sample_until > 0);
    return ok ? FINISHED : complain(FAILED);
}

static enum outcome run_with_workers(struct run *run) {
    bool resumes = run->options->resume;
    if (!holds_on_all_ranks(!sph_is_leader() || resumes || spares_results(run)) ||
        (run->scoring && !prepare_scores(run)))
        return complain(REFUSED);
    rigel_status status = create_simulation(run);
    if (status != RIGEL_OK)
        return complain(status == RIGEL_EINVAL || status == RIGEL_ENOMEM ? REFUSED : FAILED);
    if (!holds_on_all_ranks(!sph_is_leader() || prepare_frames(run)))
        return complain(FAILED);
    if (resumes && !resume(run))
        return complain(REFUSED);
    if (!holds_on_all_ranks(!sph_is_leader() || open_output(run)))
        return complain(FAILED);
    if (sph_is_leader())
        print_start(run);
    enum outcome outcome = simulate(run);
    return outcome == FINISHED && sph_is_leader() ? report(run) : outcome;
}

static enum outcome run_with_rigel(struct run *run) {
    if (sph_init(NULL) != RIGEL_OK)
        return complain(REFUSED);
    enum outcome outcome = run_with_workers(run);
    fflush(stdout); /* an interrupted launcher may not wait for the rest */
    /* After a failure these only repeat its cause; reading it keeps Rigel from printing it. */
    if (sph_destroy(run->simulation) != RIGEL_OK)
        (void)rigel_error_message();
    if (sph_shutdown() != RIGEL_OK && rigel_error_message() && outcome == FINISHED)
        outcome = complain(FAILED);
    return outcome;
}

enum outcome run_simulation(const struct options *options, bool (*stop_requested)(void)) {
    struct run run = {.options = options, .stop_requested = stop_requested};
    sph_setup scored_setup;
    if (options->compare) {
        scored_setup = options->flow_case->setup;
        scored_setup.dp = options->setup.dp;
        run.comparison.setup = &scored_setup;
        run.scoring = options->flow_case->scoring;
    }
    enum outcome outcome = run_with_rigel(&run);
    comparison_free(&run.comparison);
    instruments_free(&run.gauges);
    instruments_free(&run.probes);
    instruments_free(&run.raw_probes);
    picture_free(run.picture);
    free(run.frame_times);
    folder_close(&run.folder);
    return outcome;
}
