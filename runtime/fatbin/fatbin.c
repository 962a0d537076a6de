/* NVIDIA does not document the format. This is what nvcc writes, all little-endian:
 *
 *   container  0 u32 magic   4 u16 version   6 u16 header size   8 u64 size of the entries
 *   entry      0 u16 kind    4 u32 header size   8 u64 payload size   24 u16 minor, 26 u16 major
 *              version   28 u32 architecture   40 u64 flags   56 u64 size when decompressed
 */
#include "fatbin/fatbin.h"

#include "base/status.h"

#include <ctype.h>
#include <string.h>

#define MAGIC 0xba55ed50U

enum {
    CONTAINER_HEADER = 16,
    ENTRY_HEADER = 64,

    KIND_PTX = 1,
    KIND_MACHINE_CODE = 2,
    KIND_LTO = 8,

    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_THIS_CHIP = 0x100000, /* as in sm_90a */
    FLAG_FAMILY = 0x200000,    /* as in sm_100f */

    /* Compressed images are judged by size. Without code they decompress to at most 2,300 and 60
     * bytes; the least kernel takes 2,850 and 94. With -G even an empty image counts as code. */
    LARGEST_EMPTY_MACHINE_CODE = 2560,
    LARGEST_EMPTY_PTX = 80
};

enum {
    THOR_BEFORE_CUDA_13 = 101, /* one chip, whose capability was renamed */
    THOR = 110,
    TEGRA_TAKES_DESKTOP_CODE = 13020 /* the driver's version */
};

bool span_cut(struct span whole, uint64_t offset, uint64_t size, struct span *part) {
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = (struct span){whole.start + offset, (size_t)size};
    return true;
}

static uint64_t number_at(const unsigned char *bytes, size_t offset, size_t width) {
    uint64_t value = 0;
    while (width--)
        value = value << 8 | bytes[offset + width];
    return value;
}

static bool contains(struct span bytes, const char *word) {
    return memmem(bytes.start, bytes.size, word, strlen(word)) != NULL;
}

bool fatbin_starts(struct span bytes) {
    return bytes.size >= CONTAINER_HEADER && number_at(bytes.start, 0, 4) == MAGIC;
}

static bool image_has_code(const rigel_image *image, struct span payload, uint64_t full_size) {
    switch (image->kind) {
    case RIGEL_IMAGE_MACHINE_CODE:
        return image->compressed ? full_size > LARGEST_EMPTY_MACHINE_CODE
                                 : contains(payload, ".text.");
    case RIGEL_IMAGE_PTX:
        return image->compressed ? full_size > LARGEST_EMPTY_PTX
                                 : contains(payload, ".entry") || contains(payload, ".func");
    case RIGEL_IMAGE_LTO: break;
    }
    return true;
}

/* The PTX version, as 85 for 8.5. The driver goes by the text's own ".version 8.5" line, so that
 * wins over the header unless the text is compressed. */
static int ptx_version(const unsigned char *header, struct span payload, bool compressed) {
    static const char directive[] = "\n.version ";
    const unsigned char *found =
        compressed ? NULL : memmem(payload.start, payload.size, directive, strlen(directive));
    struct span text;
    if (found && span_cut(payload, (size_t)(found - payload.start) + strlen(directive), 3, &text) &&
        isdigit(text.start[0]) && text.start[1] == '.' && isdigit(text.start[2]))
        return (text.start[0] - '0') * 10 + (text.start[2] - '0');
    return (int)(number_at(header, 26, 2) * 10 + number_at(header, 24, 2));
}

static rigel_status add_image(struct fatbin *fatbin, const unsigned char *header,
                              struct span payload) {
    uint64_t kind = number_at(header, 0, 2);
    uint64_t architecture = number_at(header, 28, 4);
    uint64_t flags = number_at(header, 40, 8);
    if (kind != KIND_PTX && kind != KIND_MACHINE_CODE && kind != KIND_LTO)
        return RIGEL_OK; /* a newer toolkit's extras */
    if (architecture < 10 || architecture > 999)
        return fail(RIGEL_EINVAL, "a fat binary names the impossible architecture %llu",
                    (unsigned long long)architecture);
    if (fatbin->image_count == FATBIN_MOST_IMAGES)
        return fail(RIGEL_EINVAL, "a fat binary has more than %d images", FATBIN_MOST_IMAGES);

    rigel_image *image = &fatbin->images[fatbin->image_count++];
    *image = (rigel_image){.kind = RIGEL_IMAGE_MACHINE_CODE,
                           .capability = (int)architecture,
                           .compressed = (flags & (FLAG_LZ4 | FLAG_ZSTD)) != 0,
                           .bytes = payload.size};
    if (flags & (FLAG_THIS_CHIP | FLAG_FAMILY))
        image->variant = flags & FLAG_THIS_CHIP ? 'a' : 'f';
    if (kind == KIND_LTO)
        image->kind = RIGEL_IMAGE_LTO;
    if (kind == KIND_PTX) {
        image->kind = RIGEL_IMAGE_PTX;
        image->ptx_version = ptx_version(header, payload, image->compressed);
    }
    fatbin->has_code = fatbin->has_code || image_has_code(image, payload, number_at(header, 56, 8));
    return RIGEL_OK;
}

rigel_status fatbin_read(struct span bytes, struct fatbin *fatbin) {
    fatbin->has_code = false;
    fatbin->image_count = 0;
    if (!fatbin_starts(bytes))
        return fail(RIGEL_EINVAL, "there is no fat binary where one should start");
    uint64_t header_size = number_at(bytes.start, 6, 2);
    struct span entries;
    if (header_size < CONTAINER_HEADER ||
        !span_cut(bytes, header_size, number_at(bytes.start, 8, 8), &entries))
        return fail(RIGEL_EINVAL, "a fat binary is cut short");
    fatbin->size = header_size + entries.size;

    for (size_t offset = 0; offset < entries.size;) {
        struct span header, payload;
        if (!span_cut(entries, offset, ENTRY_HEADER, &header) ||
            number_at(header.start, 4, 4) < ENTRY_HEADER ||
            !span_cut(entries, offset + number_at(header.start, 4, 4),
                      number_at(header.start, 8, 8), &payload))
            return fail(RIGEL_EINVAL, "an image runs past the end of its fat binary");
        rigel_status status = add_image(fatbin, header.start, payload);
        if (status)
            return status;
        offset = (size_t)(payload.start - entries.start) + payload.size;
    }
    return RIGEL_OK;
}

rigel_status fatbin_read_loaded(const void *start, struct fatbin *fatbin) {
    struct span bytes = {start, CONTAINER_HEADER};
    if (fatbin_starts(bytes))
        bytes.size = number_at(start, 6, 2) + number_at(start, 8, 8);
    return fatbin_read(bytes, fatbin);
}

static bool is_tegra(int capability) {
    static const int chips[] = {32, 53, 62, 72, 87, 88, THOR_BEFORE_CUDA_13, THOR};
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (chips[i] == capability)
            return true;
    return false;
}

/* Machine code, and code for a family, also runs on the later chips of its generation. NVIDIA's
 * programming guide promises that only among desktop chips: "It is not supported for Tegra. Also,
 * the binary compatibility between desktop and Tegra is not supported." From CUDA 13.2 on, a Tegra
 * does take desktop code. */
static bool suits_chip(const rigel_image *image, int capability, int cuda_driver) {
    int target = image->capability;
    if (image->kind == RIGEL_IMAGE_LTO || target > capability)
        return false;
    if (target == capability || (target == THOR_BEFORE_CUDA_13 && capability == THOR) ||
        (image->kind == RIGEL_IMAGE_PTX && !image->variant))
        return true;
    return image->variant != 'a' && target / 10 == capability / 10 && !is_tegra(target) &&
           (!is_tegra(capability) || cuda_driver >= TEGRA_TAKES_DESKTOP_CODE);
}

/* The newest PTX version that a driver can compile. CUDA 11.x brought PTX 7.x, 12.x 8.x and 13.x
 * 9.x, except that 12.6 brought nothing new. */
static int newest_ptx(int cuda_driver) {
    int major = cuda_driver / 1000, minor = cuda_driver % 1000 / 10;
    return (major - 4) * 10 + minor - (major == 12 && minor >= 6);
}

/* "sm_80, compute_80 (PTX 9.0)" */
static void fatbin_list(struct text *text, const rigel_image *images, size_t count) {
    for (size_t i = 0; i < count; i++) {
        static const char *const prefixes[] = {"sm", "compute", "lto"};
        const rigel_image *image = &images[i];
        text_add(text, "%s%s_%d%.1s", i ? ", " : "", prefixes[MIN(image->kind, RIGEL_IMAGE_LTO)],
                 image->capability, &image->variant);
        if (image->kind == RIGEL_IMAGE_PTX)
            text_add(text, " (PTX %d.%d)", image->ptx_version / 10, image->ptx_version % 10);
    }
}

struct phrase nvcc_advice(int capability) {
    return phrase_of("add -gencode arch=compute_%d,code=sm_%d to the nvcc flags%s", capability,
                     capability, capability < 75 ? " (with CUDA 12 or older)" : "");
}

rigel_status fatbin_fits(const rigel_image *images, size_t count, int capability, int cuda_driver) {
    const rigel_image *too_new = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!suits_chip(&images[i], capability, cuda_driver))
            continue;
        if (images[i].kind == RIGEL_IMAGE_MACHINE_CODE || !cuda_driver ||
            images[i].ptx_version <= newest_ptx(cuda_driver))
            return RIGEL_OK;
        too_new = &images[i];
    }
    if (too_new)
        return fail(RIGEL_ENOWORKER,
                    "the driver (CUDA %d.%d) is too old for PTX %d.%d; update it, or %s",
                    cuda_driver / 1000, cuda_driver % 1000 / 10, too_new->ptx_version / 10,
                    too_new->ptx_version % 10, nvcc_advice(capability).chars);
    struct text list = {0};
    fatbin_list(&list, images, count);
    return fail(RIGEL_ENOWORKER, "built only for %s; %s", count ? list.chars : "no known target",
                nvcc_advice(capability).chars);
}
