/* Each operand is copied to a host image, the body runs, and the image from after is compared with
 * the one from before. For `guard` and `readonly` the body gets a private copy with margins, so
 * that any damage that it does stays in that copy. */
#include "checks/operands.h"

#include "base/log.h"
#include "base/settings.h"
#include "checks/findings.h"
#include "data/custom.h"
#include "data/view.h"
#include "graph/identity.h"
#include "sched/children.h"

#include <stdlib.h>

enum {
    MARGIN = 4096, /* guard bytes before and after an operand */
    ROW_GAP = 16   /* elements, after each row of a matrix that has gaps of its own */
};

/* An operand, or one array of a custom layout; those of one layout follow each other. */
struct subject {
    const struct operand *operand;
    struct watched watched;
    rigel_buffer real;                 /* the replica that the task was given */
    struct image before, after, other; /* `other`: from a second run, or from the CPU body */
    unsigned char *private_copy;       /* where the body runs, laid out like the images; or NULL */

    const rigel_layout *layout; /* NULL for an operand without one */
    size_t array;
    void *descriptors[2]; /* in the first array's subject: those of the `after` and `other` runs */
};

/* One task under the checks. */
struct trial {
    struct task *task;
    const struct runner *runner;
    struct device *device;    /* NULL on a CPU */
    struct subject *subjects; /* for each distinct handle */
    size_t count;
    const rigel_buffer *given; /* by operand */
    rigel_buffer *buffers;
    bool has_managed;     /* such an operand is no subject: the body gets it as it is */
    bool updates_managed; /* which cannot be undone for a second run */
    struct cause **cause;
};

static bool is_on(enum check check) {
    return settings.checks & check;
}

static bool is_output(const struct subject *subject) {
    return subject->operand->mode & RIGEL_WRITE;
}

/* Whether the `unwritten` check fills the subject with a pattern before the body runs. */
static bool is_filled(const struct trial *trial, const struct subject *subject) {
    return is_on(CHECK_UNWRITTEN) && subject->operand->mode == RIGEL_WRITE &&
           subject->operand->role != RIGEL_SCRATCH_SPACE && !trial->updates_managed;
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
    void *private_copy = NULL;
    rigel_status status = RIGEL_ENOMEM;
    if (trial->device)
        status =
            trial->device->driver->allocate(trial->device, subject->before.size, &private_copy);
    else if ((private_copy = aligned_alloc(CACHE_LINE, subject->before.size)))
        status = RIGEL_OK;
    subject->private_copy = status ? NULL : private_copy;
    return status;
}

static void close_subject(const struct trial *trial, const struct subject *subject) {
    free(subject->before.bytes);
    free(subject->after.bytes);
    free(subject->other.bytes);
    free(subject->descriptors[0]);
    free(subject->descriptors[1]);
    if (trial->device && subject->private_copy)
        trial->device->driver->free(trial->device, subject->private_copy);
    else
        free(subject->private_copy);
}

/* Copies between a host image and the memory in which the body runs. */
static rigel_status move(const struct trial *trial, const rigel_buffer *image,
                         const rigel_buffer *there, bool to_image) {
    struct device *device = trial->device;
    return copy_now(device, LANE_OWN,
                    to_image ? shape_copy(image, true, there, !device)
                             : shape_copy(there, !device, image, true));
}

/* Copies between an image and what the body works on: the private copy with its margins, or else
 * the replica itself. */
static rigel_status move_work(const struct trial *trial, const struct subject *subject,
                              const struct image *image, bool to_image) {
    if (!subject->private_copy)
        return move(trial, &image->data, &subject->real, to_image);
    rigel_buffer bytes = shape_of_vector(image->bytes, image->size, 1);
    rigel_buffer there = shape_dense(&bytes, subject->private_copy);
    return move(trial, &bytes, &there, to_image);
}

/* ---- Runs ------------------------------------------------------------------------------------ */

static rigel_buffer work_buffer(const struct subject *subject) {
    if (!subject->private_copy)
        return subject->real;
    rigel_buffer buffer = subject->before.data;
    buffer.ptr = subject->private_copy + ((unsigned char *)buffer.ptr - subject->before.bytes);
    return buffer;
}

static rigel_buffer other_buffer(const struct subject *subject) {
    return subject->other.data;
}

static rigel_buffer after_buffer(const struct subject *subject) {
    return subject->after.data;
}

/* Points a custom layout's descriptor for that run at the chosen buffer of each of its arrays. */
static void *point_descriptor(const struct subject *first, int run,
                              rigel_buffer (*buffer_of)(const struct subject *)) {
    for (size_t i = 0; i < first->layout->array_count; i++)
        custom_set_array(first->descriptors[run], &first->layout->arrays[i],
                         buffer_of(first + i).ptr);
    return first->descriptors[run];
}

static void set_buffers(const struct trial *trial, int run,
                        rigel_buffer (*buffer_of)(const struct subject *)) {
    const struct subject *end = trial->subjects + trial->count;
    for (size_t i = 0; i < trial->task->operand_count; i++) {
        const struct subject *subject = trial->subjects;
        while (subject < end && subject->operand->handle != trial->task->operands[i].handle)
            subject++;
        trial->buffers[i] = trial->given[i];
        if (subject == end) /* it is managed */
            continue;
        if (subject->layout) {
            memcpy(subject->descriptors[run], trial->given[i].ptr,
                   subject->layout->descriptor_size);
            trial->buffers[i].ptr = point_descriptor(subject, run, buffer_of);
        } else {
            trial->buffers[i] = buffer_of(subject);
        }
    }
}

/* The `after` image for run 0 and the `other` one for run 1, cut to the part that a custom layout
 * says is in use. */
static struct image used_part(const struct subject *subject, int run) {
    struct image image = run ? subject->other : subject->after;
    if (subject->layout && subject->layout->used) {
        const void *descriptor =
            point_descriptor(subject - subject->array, run, run ? other_buffer : after_buffer);
        size_t used = subject->layout->used(descriptor, subject->array) / image.data.element_size;
        image.data.nx = image.data.ldy = image.data.ldz = MIN(used, image.data.nx);
    }
    return image;
}

/* Round 0 fills the `after` images, and round 1 the `other` ones. */
static rigel_status run_round(const struct trial *trial, int round) {
    rigel_status status = RIGEL_OK;
    for (struct subject *subject = trial->subjects;
         !status && subject < trial->subjects + trial->count; subject++) {
        if (is_filled(trial, subject))
            image_fill_unwritten(&subject->before, round);
        if (subject->private_copy || is_filled(trial, subject) || (round && is_output(subject)))
            status = move_work(trial, subject, &subject->before, false);
    }
    set_buffers(trial, round, work_buffer);
    if (!status)
        status = trial->runner->run(trial->runner->context, trial->buffers, trial->cause);
    for (struct subject *subject = trial->subjects;
         !status && subject < trial->subjects + trial->count; subject++)
        status = move_work(trial, subject, round ? &subject->other : &subject->after, true);
    return status;
}

static void blame(const struct trial *trial, rigel_status finding) {
    if (finding && !*trial->cause)
        *trial->cause = cause_new(finding, "%s on %s %s%s", task_label(trial->task).chars,
                                  trial->runner->where->name, status_message(),
                                  identity_hint(trial->task).chars);
}

static rigel_status look_for_unwritten(const struct trial *trial, const struct subject *subject,
                                       bool has_run_twice) {
    if (!is_filled(trial, subject))
        return RIGEL_OK;
    struct image first = used_part(subject, 0);
    return find_unwritten(&subject->watched, &first, has_run_twice ? &subject->other : NULL);
}

/* A body may write the pattern by chance, so a second run with another pattern must agree. */
static rigel_status check_unwritten(const struct trial *trial) {
    bool suspect = false;
    for (size_t i = 0; !suspect && i < trial->count; i++)
        suspect = look_for_unwritten(trial, &trial->subjects[i], false) != RIGEL_OK;
    rigel_status status = suspect ? run_round(trial, 1) : RIGEL_OK;
    for (size_t i = 0; suspect && !status && i < trial->count; i++)
        blame(trial, look_for_unwritten(trial, &trial->subjects[i], true));
    return status;
}

/* Whether the nan and cross checks can read any output. If not, warns once for each codelet. */
static bool has_typed_output(const struct trial *trial) {
    bool has_output = false;
    for (size_t i = 0; i < trial->count; i++) {
        const struct subject *subject = &trial->subjects[i];
        has_output =
            has_output || (is_output(subject) &&
                           !(subject->operand->role & (RIGEL_SCRATCH_SPACE | RIGEL_REDUCTION)));
        if (is_output(subject) && subject->watched.type)
            return true;
    }
    struct codelet *codelet = trial->task->codelet;
    if (has_output && !atomic_exchange(&codelet->warned_untyped, true))
        log_line(LOG_WARNING,
                 "the nan and cross checks skip codelet %s: what it writes has no rigel_set_type, "
                 "or `types` in its layout",
                 codelet_label(codelet).chars);
    return false;
}

static void check_cross(const struct trial *trial) {
    for (size_t i = 0; i < trial->count; i++)
        memcpy(trial->subjects[i].other.bytes, trial->subjects[i].before.bytes,
               trial->subjects[i].before.size);
    set_buffers(trial, 1, other_buffer);
    struct execution_place where = {.worker = trial->runner->where->worker,
                                    .name = "a CPU, for the cross check"};
    *trial->cause = children_outcome(
        body_call(trial->task->codelet->key.cpu, trial->task, trial->buffers, &where), trial->task,
        &where);
    for (const struct subject *subject = trial->subjects; subject < trial->subjects + trial->count;
         subject++) {
        struct image on_cpu = used_part(subject, 1), on_device = used_part(subject, 0);
        if (is_output(subject))
            blame(trial, find_disagreement(&subject->watched, &on_cpu, &on_device));
    }
}

static rigel_status judge(const struct trial *trial) {
    const struct subject *end = trial->subjects + trial->count;
    for (const struct subject *subject = trial->subjects; subject < end; subject++) {
        if (is_on(CHECK_GUARD))
            blame(trial, find_guard_damage(&subject->watched, &subject->after));
        if (is_on(CHECK_READONLY) && !is_output(subject))
            blame(trial, find_change(&subject->watched, &subject->before, &subject->after));
    }
    rigel_status status = *trial->cause ? RIGEL_OK : check_unwritten(trial);
    if (status || *trial->cause || !is_on(CHECK_NAN | CHECK_CROSS) || !has_typed_output(trial))
        return status;
    for (const struct subject *subject = trial->subjects; is_on(CHECK_NAN) && subject < end;
         subject++) {
        struct image after = used_part(subject, 0);
        if (is_output(subject))
            blame(trial, find_new_nan(&subject->watched,
                                      subject->operand->mode & RIGEL_READ ? &subject->before : NULL,
                                      &after));
    }
    if (!*trial->cause && is_on(CHECK_CROSS) && trial->device && trial->task->codelet->key.cpu &&
        !trial->has_managed)
        check_cross(trial);
    return RIGEL_OK;
}

static void note_managed(struct trial *trial, const struct operand *operand) {
    struct codelet *codelet = trial->task->codelet;
    trial->has_managed = true;
    trial->updates_managed = trial->updates_managed || operand->mode == RIGEL_READ_WRITE;
    if (!atomic_exchange(&codelet->warned_managed, true))
        log_line(LOG_WARNING,
                 "the checks cannot look into the layout of %s, so they pass it to codelet %s "
                 "unchecked; cross skips such tasks, and unwritten skips those that update one",
                 handle_label(operand->handle).chars, codelet_label(codelet).chars);
}

static size_t subjects_in(const struct operand *operand) {
    const struct custom *custom = handle_custom(operand->handle);
    return !operand->mode || handle_is_managed(operand->handle) ? 0
           : custom                                             ? custom->layout.array_count
                                                                : 1;
}

static rigel_status describe_array(struct subject *subject, const rigel_layout *layout,
                                   size_t array) {
    rigel_type type = layout->types ? layout->types[array] : RIGEL_UNTYPED;
    size_t count = layout->arrays[array].capacity / type_width(type);
    subject->real = shape_of_vector(custom_array(subject->real.ptr, &layout->arrays[array]), count,
                                    type_width(type));
    subject->watched.label = phrase_of("array %zu of %.150s", array, subject->watched.label.chars);
    subject->watched.type = type;
    subject->layout = layout;
    subject->array = array;
    for (int run = 0; array == 0 && run < 2; run++)
        if (!(subject->descriptors[run] = calloc(1, layout->descriptor_size)))
            return RIGEL_ENOMEM;
    return RIGEL_OK;
}

static struct watched watch(const struct handle *handle) {
    return (struct watched){handle_label(handle), handle_type(handle), handle_tolerance(handle)};
}

static rigel_status add_subjects(struct trial *trial, size_t index) {
    const struct operand *operand = &trial->task->operands[index];
    const struct handle *handle = operand->handle;
    if (operand->mode && handle_is_managed(handle))
        note_managed(trial, operand);
    rigel_status status = RIGEL_OK;
    for (size_t array = 0; !status && array < subjects_in(operand); array++) {
        struct subject *subject = &trial->subjects[trial->count++];
        *subject = (struct subject){
            .operand = operand, .real = trial->given[index], .watched = watch(handle)};
        if (operand->role == RIGEL_REDUCTION) /* a partial result is judged by nobody's tolerance */
            subject->watched.type = RIGEL_UNTYPED;
        if (handle_custom(handle))
            status = describe_array(subject, &handle_custom(handle)->layout, array);
        if (!status && !(status = open_subject(trial, subject)))
            status = move(trial, &subject->before.data, &subject->real, true);
    }
    return status;
}

static rigel_status keep_result(const struct trial *trial, const struct subject *subject) {
    if (subject->descriptors[0])
        custom_copy_fields(subject->layout,
                           trial->given[subject->operand - trial->task->operands].ptr,
                           subject->descriptors[0]);
    return subject->private_copy ? move(trial, &subject->after.data, &subject->real, false)
                                 : RIGEL_OK;
}

static rigel_status run_and_check(struct trial *trial) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < trial->task->operand_count; i++)
        status = add_subjects(trial, i);
    if (!status)
        status = run_round(trial, 0);
    if (!status && !*trial->cause)
        status = judge(trial);
    for (size_t i = 0; !status && !*trial->cause && i < trial->count; i++)
        if (is_output(&trial->subjects[i]))
            status = keep_result(trial, &trial->subjects[i]);
    return status;
}

rigel_status checks_run(struct task *task, const rigel_buffer *buffers, const struct runner *runner,
                        struct cause **cause) {
    size_t subjects = 1;
    for (size_t i = 0; i < task->operand_count; i++)
        subjects += subjects_in(&task->operands[i]);
    struct trial trial = {.task = task,
                          .runner = runner,
                          .device = runner->where->stream ? runner->where->stream->device : NULL,
                          .subjects = calloc(subjects, sizeof *trial.subjects),
                          .given = buffers,
                          .buffers = calloc(task->operand_count + 1, sizeof *trial.buffers),
                          .cause = cause};
    rigel_status status = trial.subjects && trial.buffers ? run_and_check(&trial) : RIGEL_ENOMEM;
    for (size_t i = 0; i < trial.count; i++)
        close_subject(&trial, &trial.subjects[i]);
    free(trial.subjects);
    free(trial.buffers);
    if (status != RIGEL_ENOMEM)
        return status;
    *cause = cause_new(RIGEL_ENOMEM,
                       "no memory is left on %s for RIGEL_CHECK's copies of the operands of %s",
                       runner->where->name, task_label(task).chars);
    return RIGEL_OK;
}
