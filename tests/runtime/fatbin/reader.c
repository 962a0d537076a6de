/* The ELF, archive and fat binary reader, on inputs built here and then damaged. */
#include "support/harness.h"

#include "fatbin/objects.h"

#include <elf.h>

struct file {
    unsigned char bytes[4096];
    size_t size;
};

static size_t append(struct file *file, const void *bytes, size_t size) {
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
    return file->size - size;
}

/* Machine code for sm_80, and PTX 8.0 for compute_80. */
static void add_fatbin(struct file *file) {
    static const char payloads[2][32] = {"\n.version 8.0\n.entry k", ".text.k"};
    append(file, (uint32_t[]){0xba55ed50, 16 << 16 | 1, 2 * (64 + 32), 0}, 16);
    for (uint32_t kind = 1; kind <= 2; kind++) {
        append(file, (uint32_t[16]){kind, 64, 32, [6] = 8 << 16, 80}, 64);
        append(file, payloads[kind - 1], 32);
    }
}

/* A library with two device links. Of its four fat binaries, two are the links' outputs. */
static void add_elf(struct file *file) {
    static const char names[] = "\0.nv_fatbin\0__nv_relfatbin\0.nvFatBinSegment\0.rela.dyn";
    struct file elf = {.size = sizeof(Elf64_Ehdr)};
    Elf64_Shdr sections[6] = {{0},
                              {.sh_name = 1, .sh_addr = 0x1000},
                              {.sh_name = 12},
                              {.sh_name = 27, .sh_addr = 0x2000},
                              {.sh_name = 44}};
    for (size_t i = 1; i < COUNT(sections); i++) {
        sections[i].sh_offset = elf.size;
        for (int copy = 0; i <= 2 && copy < 2; copy++)
            add_fatbin(&elf);
        if (i == 3)
            append(&elf, (uint64_t[]){0x2466243b1, 0x1000, 0, 0x2466243b1, 0, 0}, 48);
        if (i == 4)
            append(&elf, &(Elf64_Rela){.r_offset = 0x2020, .r_addend = 0x1000 + 208}, 24);
        if (i == 5)
            append(&elf, names, sizeof names);
        sections[i].sh_size = elf.size - sections[i].sh_offset;
    }
    Elf64_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                         .e_type = ET_DYN,
                         .e_shoff = append(&elf, sections, sizeof sections),
                         .e_shentsize = sizeof *sections,
                         .e_shnum = COUNT(sections),
                         .e_shstrndx = 5};
    memcpy(elf.bytes, &header, sizeof header);
    append(file, elf.bytes, elf.size);
}

static void add_member(struct file *file, const char *name, const void *bytes, size_t size) {
    append(file, format("%-48s%-10zu`\n", name, size), 60);
    append(file, bytes, size);
    append(file, "\n", size % 2);
}

static void add_archive(struct file *file) {
    struct file elf = {0};
    add_elf(&elf);
    append(file, "!<arch>\n", 8);
    add_member(file, "//", "a_rather_long_name.o/\n", 22);
    add_member(file, "/0", elf.bytes, elf.size);
}

static void (*const builders[])(struct file *) = {add_fatbin, add_elf, add_archive};

static void visit(void *count, const rigel_binary *binary) {
    ++*(int *)count;
    assert_in_range(binary->image_count, 1, FATBIN_MOST_IMAGES);
    assert_true(!binary->member || strlen(binary->member) < sizeof(struct phrase));
    fatbin_fits(binary->images, binary->image_count, 90, 11080);
}

/* The number of fat binaries, or -1. The copy has the exact size, so that ASan sees overreads. */
static int scan(const struct file *file, size_t size) {
    unsigned char *exact = malloc(size ? size : 1);
    assert_non_null(exact);
    memcpy(exact, file->bytes, size);
    int count = 0;
    rigel_status status = objects_scan((struct span){exact, size}, visit, &count);
    free(exact);
    assert_true(status == RIGEL_OK || status == RIGEL_EINVAL);
    return status ? -1 : count;
}

TEST(whole_files_are_read_and_truncated_ones_refused) {
    for (size_t i = 0; i < COUNT(builders); i++) {
        struct file file = {0};
        builders[i](&file);
        assert_int_equal(scan(&file, file.size), i ? 2 : 1);
        for (size_t size = 0; size < file.size; size++)
            assert_true(scan(&file, size) <= 0);
    }
}

/* The sizes are nvcc 13's, for a file without kernels and for one with an empty kernel. */
TEST(compressed_images_without_code_are_passed_over) {
    static const struct {
        uint32_t kind, full_size;
        int count;
    } cases[] = {{1, 56, 0}, {1, 94, 1}, {2, 2280, 0}, {2, 2856, 1}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct file file = {0};
        append(&file, (uint32_t[]){0xba55ed50, 16 << 16 | 1, 64, 0}, 16);
        append(
            &file,
            (uint32_t[16]){cases[i].kind, 64, [7] = 100, [10] = 0x8000, [14] = cases[i].full_size},
            64);
        assert_int_equal(scan(&file, file.size), cases[i].count);
    }
}

/* The verdicts without a driver are those of nvlink and ptxas in CUDA 12.9 and 13.0. */
TEST(tegra_chips_share_no_machine_code_with_others) {
    static const int chips[] = {50, 52, 53, 60, 61,  62,  70,  72,  75,  80, 86,
                                87, 88, 89, 90, 100, 101, 103, 110, 120, 121};
    static const struct {
        bool is_ptx;
        int target;
        char variant;
        int cuda_driver;
        const char *runs_on;
    } cases[] = {{false, 50, 0, 0, " 50 52"},
                 {false, 53, 0, 0, " 53"},
                 {false, 60, 0, 0, " 60 61"},
                 {false, 70, 0, 0, " 70 75"},
                 {false, 72, 0, 0, " 72"},
                 {false, 80, 0, 0, " 80 86 89"},
                 {false, 86, 0, 0, " 86 89"},
                 {false, 87, 0, 0, " 87"},
                 {false, 88, 0, 0, " 88"},
                 {false, 100, 0, 0, " 100 103"},
                 {false, 101, 0, 0, " 101 110"},
                 {false, 110, 0, 0, " 110"},
                 {false, 120, 0, 0, " 120 121"},
                 {true, 87, 0, 0, " 87 88 89 90 100 101 103 110 120 121"},
                 {true, 100, 'f', 0, " 100 103"},
                 {true, 101, 'f', 0, " 101 110"},
                 {true, 101, 'a', 0, " 101 110"},
                 {false, 80, 0, 13010, " 80 86 89"},
                 {false, 80, 0, 13020, " 80 86 87 88 89"},
                 {false, 87, 0, 13020, " 87"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        rigel_image image = {.kind = cases[i].is_ptx ? RIGEL_IMAGE_PTX : RIGEL_IMAGE_MACHINE_CODE,
                             .capability = cases[i].target,
                             .variant = cases[i].variant};
        char runs_on[128] = "", *end = runs_on;
        for (size_t c = 0; c < COUNT(chips); c++)
            if (fatbin_fits(&image, 1, chips[c], cases[i].cuda_driver) == RIGEL_OK)
                end += sprintf(end, " %d", chips[c]);
        assert_string_equal(runs_on, cases[i].runs_on);
    }
}

TEST(damaged_files_never_crash_the_reader) {
    static const uint64_t edges[] = {0, 1, 63, 64, 0xffff, INT32_MAX, INT64_MAX, -64ULL, -1ULL};
    uint64_t seed = 1;
    int refused = 0, rounds = 60000;
    for (int round = 0; round < rounds; round++) {
        struct file file = {0};
        builders[round % COUNT(builders)](&file);
        for (size_t left = 1 + random_below(&seed, 6); left; left--) {
            size_t width = (size_t)1 << random_below(&seed, 4);
            uint64_t value = random_below(&seed, 2) ? edges[random_below(&seed, COUNT(edges))]
                                                    : random_below(&seed, 2 * file.size);
            memcpy(file.bytes + random_below(&seed, file.size), &value, width);
        }
        refused += scan(&file, round % 8 ? file.size : random_below(&seed, file.size)) < 0;
    }
    assert_in_range(refused, rounds / 20, rounds - rounds / 20);
}
