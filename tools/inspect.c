/* rigel inspect. */
#include "commands.h"
#include "common.h"

#include <rigel/ext.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    EXIT_DOES_NOT_RUN = 1,
    EXIT_NO_VERDICT = 3,
    MOST_TARGETS = 64
};

struct target {
    char name[128];
    int capability, cuda_driver;
    size_t misfits;
    char first_reason[1024];
};

struct inspection {
    struct target targets[MOST_TARGETS];
    size_t target_count;
    size_t binary_count;
};

static void print_images(const rigel_binary *binary, rigel_image_kind kind, const char *heading,
                         const char *prefix) {
    size_t printed = 0;
    for (size_t i = 0; i < binary->image_count; i++) {
        const rigel_image *image = &binary->images[i];
        if (image->kind != kind)
            continue;
        printf("%s%s_%d%.1s", printed++ ? ", " : heading, prefix, image->capability,
               &image->variant);
        if (kind == RIGEL_IMAGE_PTX)
            printf(" (version %d.%d%s)", image->ptx_version / 10, image->ptx_version % 10,
                   image->compressed ? ", compressed" : "");
        else if (image->compressed)
            printf(" (compressed)");
    }
    if (printed)
        putchar('\n');
}

static void visit(void *arg, const rigel_binary *binary) {
    struct inspection *inspection = arg;
    printf("fat binary %zu%s%s%s\n", ++inspection->binary_count, binary->member ? " in " : "",
           binary->member ? binary->member : "",
           binary->relocatable ? " (separate compilation)" : "");
    print_images(binary, RIGEL_IMAGE_MACHINE_CODE, "  machine code: ", "sm");
    print_images(binary, RIGEL_IMAGE_PTX, "  PTX: ", "compute");
    print_images(binary, RIGEL_IMAGE_LTO, "  for the linker only: ", "lto");
    for (size_t i = 0; i < inspection->target_count; i++) {
        struct target *target = &inspection->targets[i];
        if (rigel_binary_fits(binary, target->capability, target->cuda_driver) == RIGEL_OK)
            continue;
        if (target->misfits++ == 0)
            snprintf(target->first_reason, sizeof target->first_reason, "%s",
                     rigel_error_message());
        printf("  does not run on %s\n", target->name);
    }
}

/* "sm_90", "90", "9.0" or "sm_90a". A chip has no variant, so a trailing letter changes nothing. */
static bool add_named_target(struct inspection *inspection, const char *word) {
    const char *digits = word + (strncasecmp(word, "sm_", 3) == 0 ? 3 : 0);
    char *end;
    long capability = strtol(digits, &end, 10);
    if (end[0] == '.' && end[1] >= '0' && end[1] <= '9' && capability > 0 && capability < 100) {
        capability = 10 * capability + (end[1] - '0');
        end += 2;
    }
    end += *end && strchr("afAF", *end);
    if (*end || capability < 10 || capability > 999 || inspection->target_count == MOST_TARGETS)
        return false;
    struct target *target = &inspection->targets[inspection->target_count++];
    target->capability = (int)capability;
    snprintf(target->name, sizeof target->name, "sm_%ld", capability);
    return true;
}

static bool add_local_targets(struct inspection *inspection) {
    rigel_machine_info machine;
    if (init_without_files(&(rigel_config){.cpu_workers = 1}) != RIGEL_OK ||
        rigel_get_machine(&machine) != RIGEL_OK)
        return false;
    rigel_device_info device;
    for (int i = 0;
         i < rigel_device_count() && i < MOST_TARGETS && rigel_get_device(i, &device) == RIGEL_OK;
         i++) {
        struct target *target = &inspection->targets[inspection->target_count++];
        target->capability = device.capability;
        target->cuda_driver = device.cuda_ordinal >= 0 ? machine.cuda_driver : 0;
        snprintf(target->name, sizeof target->name, "%s (%s, sm_%d)", device.name, device.model,
                 device.capability);
    }
    return rigel_shutdown() == RIGEL_OK;
}

static int print_verdicts(const struct inspection *inspection, const char *path) {
    if (inspection->binary_count == 0) {
        printf("%s holds no GPU code that nvcc registered; it may load some at run time\n", path);
        return EXIT_NO_VERDICT;
    }
    if (inspection->target_count == 0) {
        printf("no GPU is visible here; name one with --arch, such as --arch sm_90\n");
        return EXIT_NO_VERDICT;
    }
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < inspection->target_count; i++) {
        const struct target *target = &inspection->targets[i];
        if (target->misfits == 0) {
            printf("%s: runs\n", target->name);
            continue;
        }
        status = EXIT_DOES_NOT_RUN;
        if (inspection->binary_count == 1)
            printf("%s: does not run: %s\n", target->name, target->first_reason);
        else
            printf("%s: does not run %zu of the %zu fat binaries; the first: %s\n", target->name,
                   target->misfits, inspection->binary_count, target->first_reason);
    }
    return status;
}

int command_inspect(int count, char **words) {
    static struct inspection inspection;
    const char *path = NULL;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        if (strncmp(word, "--arch", 6) == 0 && (word[6] == '=' || !word[6])) {
            const char *name = word[6] ? word + 7 : i + 1 < count ? words[++i] : NULL;
            if (!name || !add_named_target(&inspection, name))
                return usage_error("--arch takes an architecture such as sm_90", name);
        } else if (word[0] == '-' || path) {
            return usage_error(
                word[0] == '-' ? "inspect does not take this" : "inspect takes one file", word);
        } else {
            path = word;
        }
    }
    if (!path)
        return usage_error("inspect needs a file", NULL);
    if ((inspection.target_count == 0 && !add_local_targets(&inspection)) ||
        rigel_inspect(path, visit, &inspection) != RIGEL_OK) {
        fflush(stdout);
        fprintf(stderr, "rigel: %s\n", rigel_error_message());
        return EXIT_TROUBLE;
    }
    return print_verdicts(&inspection, path);
}
