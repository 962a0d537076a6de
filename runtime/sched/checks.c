/* Each operand is copied to a host image, the body runs, and the image from after is compared with
 * the one from before. For `guard` and `readonly` the body gets a private stand-in with margins, so
 * that the damage it does is its own. */
#include "sched/checks.h"

#include "base/log.h"
#include "base/settings.h"
#include "sched/findings.h"

#include <stdlib.h>

enum {
    MARGIN = 4096,
    ROW_GAP = 16 /* elements, after each row of a matrix that has gaps of its own */
};

struct subject {
    const struct operand *operand;
    rigel_buffer real;
    struct image before, after, other; /* `other`: from a second run, or from the CPU body */
    unsigned char *stand_in; /* in the venue's memory, laid out like the images; or NULL */
};

struct trial {
    const struct task *task;
    const struct runner *runner;
    struct device *device;    /* NULL on a CPU */
    struct subject *subjects; /* one for each distinct handle */
    size_t count;
    const rigel_buffer *given; /* by operand */
    rigel_buffer *buffers;
    bool has_custom;     /* such an operand is no subject: the body gets it as it is */
    bool updates_custom; /* which cannot be undone for a second run */
    struct cause **cause;
};

static bool is_on(enum check check) {
    return settings.checks & check;
}

static bool is_output(const struct subject *subject) {
    return subject->operand->mode & RIGEL_WRITE;
}

static bool is_filled(const struct trial *trial, const struct subject *subject) {
    return is_on(CHECK_UNWRITTEN) && subject->operand->mode == RIGEL_WRITE &&
           !trial->updates_custom;
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static bool open_image(struct image *image, const rigel_buffer *real) {
    size_t margin = is_on(CHECK_GUARD) ? MARGIN : 0;
    image->data = *real;
    image->data.ldy = real->nx + (margin && real->ny > 1 ? MIN(real->ldy - real->nx, ROW_GAP) : 0);
    image->data.ldz = image->data.ldy * real->ny;
    image->size =
        (image->data.ldz * real->nz * real->element_size + 2 * margin) / CACHE_LINE * CACHE_LINE +
        CACHE_LINE;
    image->bytes = aligned_alloc(CACHE_LINE, image->size);
    if (!image->bytes)
        return false;
    memset(image->bytes, GUARD_BYTE, image->size);
    image->data.ptr = image->bytes + margin;
    return true;
}

static rigel_status open_subject(const struct trial *trial, struct subject *subject) {
    if (!open_image(&subject->before, &subject->real) ||
        !open_image(&subject->after, &subject->real) ||
        !open_image(&subject->other, &subject->real))
        return RIGEL_ENOMEM;
    if (!is_on(CHECK_GUARD) && !(is_on(CHECK_READONLY) && !is_output(subject)))
        return RIGEL_OK;
    void *stand_in = NULL;
    rigel_status status = RIGEL_ENOMEM;
    if (trial->device)
        status = trial->device->driver->allocate(trial->device, subject->before.size, &stand_in);
    else if ((stand_in = aligned_alloc(CACHE_LINE, subject->before.size)))
        status = RIGEL_OK;
    subject->stand_in = status ? NULL : stand_in;
    return status;
}

static void close_subject(const struct trial *trial, const struct subject *subject) {
    free(subject->before.bytes);
    free(subject->after.bytes);
    free(subject->other.bytes);
    if (trial->device && subject->stand_in)
        trial->device->driver->free(trial->device, subject->stand_in);
    else
        free(subject->stand_in);
}

/* Copies between a host image and the venue's memory. */
static rigel_status move(const struct trial *trial, const rigel_buffer *image,
                         const rigel_buffer *there, bool to_image) {
    struct device *device = trial->device;
    struct copy copy = to_image ? shape_copy(image, true, there, !device)
                                : shape_copy(there, !device, image, true);
    if (!device) {
        copy_on_host(&copy);
        return RIGEL_OK;
    }
    rigel_status status = device->driver->copy(device, LANE_OWN, &copy);
    return status ? status : device->driver->drain(device, LANE_OWN);
}

/* The same for wherever the body works, margins included. */
static rigel_status move_work(const struct trial *trial, const struct subject *subject,
                              const struct image *image, bool to_image) {
    if (!subject->stand_in)
        return move(trial, &image->data, &subject->real, to_image);
    rigel_buffer bytes = {image->bytes, image->size, 1, 1, image->size, image->size, 1};
    rigel_buffer there = shape_dense(&bytes, subject->stand_in);
    return move(trial, &bytes, &there, to_image);
}

/* ---- Runs ------------------------------------------------------------------------------------ */

static rigel_buffer work_buffer(const struct subject *subject) {
    if (!subject->stand_in)
        return subject->real;
    rigel_buffer buffer = subject->before.data;
    buffer.ptr = subject->stand_in + ((unsigned char *)buffer.ptr - subject->before.bytes);
    return buffer;
}

static rigel_buffer other_buffer(const struct subject *subject) {
    return subject->other.data;
}

static void set_buffers(const struct trial *trial,
                        rigel_buffer (*buffer_of)(const struct subject *)) {
    const struct subject *next = trial->subjects;
    for (size_t i = 0; i < trial->task->operand_count; i++) {
        const struct operand *operand = &trial->task->operands[i];
        if (handle_custom(operand->handle)) {
            trial->buffers[i] = trial->given[i];
            continue;
        }
        const struct subject *subject = operand->mode ? next++ : trial->subjects;
        while (subject->operand->handle != operand->handle)
            subject++;
        trial->buffers[i] = buffer_of(subject);
    }
}

/* Round 0 fills the `after` images, and round 1 the `other` ones. */
static rigel_status run_round(const struct trial *trial, int round) {
    rigel_status status = RIGEL_OK;
    for (struct subject *subject = trial->subjects;
         !status && subject < trial->subjects + trial->count; subject++) {
        if (is_filled(trial, subject))
            image_fill_unwritten(&subject->before, round);
        if (subject->stand_in || is_filled(trial, subject) || (round && is_output(subject)))
            status = move_work(trial, subject, &subject->before, false);
    }
    set_buffers(trial, work_buffer);
    if (!status)
        status = trial->runner->run(trial->runner->context, trial->buffers, trial->cause);
    for (struct subject *subject = trial->subjects;
         !status && subject < trial->subjects + trial->count; subject++)
        status = move_work(trial, subject, round ? &subject->other : &subject->after, true);
    return status;
}

static void blame(const struct trial *trial, rigel_status finding) {
    if (finding && !*trial->cause)
        *trial->cause = cause_new(finding, "%s on %s %s", task_label(trial->task).chars,
                                  trial->runner->venue->name, status_message());
}

/* A body may write the pattern by chance, so a second run with another pattern must agree. */
static rigel_status check_unwritten(const struct trial *trial) {
    bool suspect = false;
    for (size_t i = 0; i < trial->count; i++)
        suspect = suspect || (is_filled(trial, &trial->subjects[i]) &&
                              find_unwritten(trial->subjects[i].operand->handle,
                                             &trial->subjects[i].after, NULL));
    rigel_status status = suspect ? run_round(trial, 1) : RIGEL_OK;
    for (const struct subject *subject = trial->subjects;
         suspect && !status && subject < trial->subjects + trial->count; subject++)
        if (is_filled(trial, subject))
            blame(trial,
                  find_unwritten(subject->operand->handle, &subject->after, &subject->other));
    return status;
}

/* Says once for each codelet that a check which was asked for cannot look. */
static bool has_typed_output(const struct trial *trial) {
    bool has_output = false;
    for (size_t i = 0; i < trial->count; i++) {
        has_output = has_output || is_output(&trial->subjects[i]);
        if (is_output(&trial->subjects[i]) &&
            load_relaxed(&trial->subjects[i].operand->handle->type))
            return true;
    }
    struct codelet *codelet = trial->task->codelet;
    if (has_output && !atomic_exchange(&codelet->warned_untyped, true))
        log_line(LOG_WARNING,
                 "the nan and cross checks skip codelet %s: what it writes has no rigel_set_type",
                 codelet_label(codelet).chars);
    return false;
}

static void check_cross(const struct trial *trial) {
    for (size_t i = 0; i < trial->count; i++)
        memcpy(trial->subjects[i].other.bytes, trial->subjects[i].before.bytes,
               trial->subjects[i].before.size);
    set_buffers(trial, other_buffer);
    struct venue venue = {.worker = trial->runner->venue->worker,
                          .name = "a CPU, for the cross check"};
    *trial->cause =
        body_outcome(body_call(trial->task->codelet->key.cpu, trial->task, trial->buffers, &venue),
                     trial->task, &venue);
    for (const struct subject *subject = trial->subjects; subject < trial->subjects + trial->count;
         subject++)
        if (is_output(subject))
            blame(trial,
                  find_disagreement(subject->operand->handle, &subject->other, &subject->after));
}

static rigel_status judge(const struct trial *trial) {
    const struct subject *end = trial->subjects + trial->count;
    for (const struct subject *subject = trial->subjects; subject < end; subject++) {
        if (is_on(CHECK_GUARD))
            blame(trial, find_guard_damage(subject->operand->handle, &subject->after));
        if (is_on(CHECK_READONLY) && !is_output(subject))
            blame(trial, find_change(subject->operand->handle, &subject->before, &subject->after));
    }
    rigel_status status = *trial->cause ? RIGEL_OK : check_unwritten(trial);
    if (status || *trial->cause || !is_on(CHECK_NAN | CHECK_CROSS) || !has_typed_output(trial))
        return status;
    for (const struct subject *subject = trial->subjects; is_on(CHECK_NAN) && subject < end;
         subject++)
        if (is_output(subject))
            blame(trial, find_new_nan(subject->operand->handle,
                                      subject->operand->mode & RIGEL_READ ? &subject->before : NULL,
                                      &subject->after));
    if (!*trial->cause && is_on(CHECK_CROSS) && trial->device && trial->task->codelet->key.cpu &&
        !trial->has_custom)
        check_cross(trial);
    return RIGEL_OK;
}

static void note_custom(struct trial *trial, const struct operand *operand) {
    struct codelet *codelet = trial->task->codelet;
    trial->has_custom = true;
    trial->updates_custom = trial->updates_custom || operand->mode == RIGEL_READ_WRITE;
    if (!atomic_exchange(&codelet->warned_custom, true))
        log_line(
            LOG_WARNING,
            "the checks cannot look into the custom layout of %s, so they pass it to codelet %s "
            "unchecked; cross skips such tasks, and unwritten skips those that update one",
            handle_label(operand->handle).chars, codelet_label(codelet).chars);
}

static rigel_status conduct(struct trial *trial) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < trial->task->operand_count; i++) {
        if (!trial->task->operands[i].mode)
            continue;
        if (handle_custom(trial->task->operands[i].handle)) {
            note_custom(trial, &trial->task->operands[i]);
            continue;
        }
        struct subject *subject = &trial->subjects[trial->count++];
        *subject = (struct subject){.operand = &trial->task->operands[i], .real = trial->given[i]};
        status = open_subject(trial, subject);
        if (!status)
            status = move(trial, &subject->before.data, &subject->real, true);
    }
    if (!status)
        status = run_round(trial, 0);
    if (!status && !*trial->cause)
        status = judge(trial);
    for (const struct subject *subject = trial->subjects;
         !status && subject < trial->subjects + trial->count; subject++)
        if (!*trial->cause && subject->stand_in && is_output(subject))
            status = move(trial, &subject->after.data, &subject->real, false);
    return status;
}

rigel_status checks_run(const struct task *task, const rigel_buffer *buffers,
                        const struct runner *runner, struct cause **cause) {
    struct trial trial = {.task = task,
                          .runner = runner,
                          .device = runner->venue->stream ? runner->venue->stream->device : NULL,
                          .subjects = calloc(task->operand_count + 1, sizeof *trial.subjects),
                          .given = buffers,
                          .buffers = calloc(task->operand_count + 1, sizeof *trial.buffers),
                          .cause = cause};
    rigel_status status = trial.subjects && trial.buffers ? conduct(&trial) : RIGEL_ENOMEM;
    for (size_t i = 0; i < trial.count; i++)
        close_subject(&trial, &trial.subjects[i]);
    free(trial.subjects);
    free(trial.buffers);
    if (status != RIGEL_ENOMEM)
        return status;
    *cause = cause_new(RIGEL_ENOMEM,
                       "no memory is left on %s for RIGEL_CHECK's copies of the operands of %s",
                       runner->venue->name, task_label(task).chars);
    return RIGEL_OK;
}
