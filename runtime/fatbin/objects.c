#include "fatbin/objects.h"

#include "base/status.h"

#include <ar.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DEVICE_LINKS = 64 /* the outputs of further links are judged like other fat binaries */
};

struct scan {
    binary_visitor *visit;
    void *arg;
    const char *member;                       /* the name of the archive's member, or NULL */
    uint64_t link_outputs[MOST_DEVICE_LINKS]; /* addresses of fat binaries not to visit */
    size_t link_count;
};

struct elf {
    struct span file, headers, names;
    size_t section_count;
    bool is_linked;
};

static bool starts_with(struct span bytes, const char *magic) {
    return bytes.size >= strlen(magic) && memcmp(bytes.start, magic, strlen(magic)) == 0;
}

/* Reads by copying, since nothing in a file need be aligned. False if the bytes lie outside. */
static bool read_at(struct span bytes, uint64_t offset, void *value, size_t size) {
    struct span part;
    if (!span_cut(bytes, offset, size, &part))
        return false;
    memcpy(value, part.start, size);
    return true;
}

static Elf64_Shdr section_at(const struct elf *elf, size_t index) {
    Elf64_Shdr section = {0};
    read_at(elf->headers, index * sizeof section, &section, sizeof section);
    return section;
}

static bool section_bytes(const struct elf *elf, const Elf64_Shdr *section, struct span *bytes) {
    return span_cut(elf->file, section->sh_offset, section->sh_size, bytes);
}

static bool is_named(const struct elf *elf, const Elf64_Shdr *section, const char *name) {
    struct span stored;
    return section->sh_type != SHT_NOBITS &&
           span_cut(elf->names, section->sh_name, strlen(name) + 1, &stored) &&
           memcmp(stored.start, name, stored.size) == 0;
}

static bool find_section(const struct elf *elf, const char *name, struct span *bytes) {
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = section_at(elf, i);
        if (is_named(elf, &section, name))
            return section_bytes(elf, &section, bytes);
    }
    return false;
}

static rigel_status open_elf(struct span file, struct elf *elf) {
    Elf64_Ehdr header;
    Elf64_Shdr first;
    if (!read_at(file, 0, &header, sizeof header))
        return fail(RIGEL_EINVAL, "the ELF header is cut short");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(RIGEL_EINVAL, "only 64-bit little-endian ELF files can hold CUDA code");
    if (header.e_machine == EM_CUDA)
        return fail(RIGEL_EINVAL, "this is a bare cubin; inspect the file that embeds it");
    if (header.e_shoff == 0)
        return fail(RIGEL_EINVAL, "its section headers were stripped");
    if (header.e_shentsize != sizeof first || !read_at(file, header.e_shoff, &first, sizeof first))
        return fail(RIGEL_EINVAL, "its section headers are damaged or cut short");

    /* Counts too large for the ELF header stand in the first section header. */
    uint64_t count = header.e_shnum ? header.e_shnum : first.sh_size;
    uint64_t names_index = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    *elf = (struct elf){.file = file, .section_count = count, .is_linked = header.e_type != ET_REL};
    if (count > file.size / sizeof first || names_index >= count ||
        !span_cut(file, header.e_shoff, count * sizeof first, &elf->headers))
        return fail(RIGEL_EINVAL, "its section headers are damaged or cut short");
    Elf64_Shdr names = section_at(elf, names_index);
    if (!section_bytes(elf, &names, &elf->names))
        return fail(RIGEL_EINVAL, "its section names are cut short");
    return RIGEL_OK;
}

/* A position-independent file may keep a pointer's value in its relocation alone. */
static uint64_t pointer_at(const struct elf *elf, uint64_t address, uint64_t stored) {
    struct span table;
    Elf64_Rela entry;
    if (stored || !find_section(elf, ".rela.dyn", &table))
        return stored;
    for (size_t offset = 0; read_at(table, offset, &entry, sizeof entry); offset += sizeof entry)
        if (entry.r_offset == address)
            return (uint64_t)entry.r_addend;
    return 0;
}

/* With separate compilation, a linked file holds the device linker's output and also its inputs,
 * which the driver links afresh when the output does not fit. So the inputs decide, and the output
 * is left out. A registration record of version 2 points to the output of each device link. */
static void find_link_outputs(const struct elf *elf, struct scan *scan) {
    struct {
        uint32_t magic, version;
        uint64_t fatbin, inputs;
    } record;
    struct span records;
    if (!elf->is_linked || !find_section(elf, "__nv_relfatbin", &records))
        return;
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = section_at(elf, i);
        if (!is_named(elf, &section, ".nvFatBinSegment") || !section_bytes(elf, &section, &records))
            continue;
        for (size_t offset = 0; read_at(records, offset, &record, sizeof record); offset += 8)
            if (record.magic == 0x466243b1 && record.version == 2 &&
                scan->link_count < MOST_DEVICE_LINKS)
                scan->link_outputs[scan->link_count++] =
                    pointer_at(elf, section.sh_addr + offset + 8, record.fatbin);
        break;
    }
}

static bool is_link_output(const struct scan *scan, uint64_t address) {
    for (size_t i = 0; address && i < scan->link_count; i++)
        if (scan->link_outputs[i] == address)
            return true;
    return false;
}

static rigel_status scan_fatbins(const struct scan *scan, struct span bytes, bool relocatable,
                                 uint64_t address) {
    for (size_t offset = 0; offset < bytes.size;) {
        if (bytes.start[offset] == 0) { /* the linker's padding */
            offset++;
            continue;
        }
        struct fatbin fatbin;
        rigel_status status =
            fatbin_read((struct span){bytes.start + offset, bytes.size - offset}, &fatbin);
        if (status)
            return status;
        if (fatbin.has_code && !is_link_output(scan, address + offset))
            scan->visit(scan->arg, &(rigel_binary){scan->member, relocatable, fatbin.images,
                                                   fatbin.image_count});
        offset += fatbin.size;
    }
    return RIGEL_OK;
}

static rigel_status scan_elf(struct scan *scan, struct span file) {
    struct elf elf = {0};
    rigel_status status = open_elf(file, &elf);
    scan->link_count = 0;
    if (!status)
        find_link_outputs(&elf, scan);
    for (size_t i = 0; !status && i < elf.section_count; i++) {
        Elf64_Shdr section = section_at(&elf, i);
        bool relocatable = is_named(&elf, &section, "__nv_relfatbin");
        if (!relocatable && !is_named(&elf, &section, ".nv_fatbin"))
            continue;
        struct span bytes;
        if (!section_bytes(&elf, &section, &bytes))
            return fail(RIGEL_EINVAL, "its CUDA section runs past the end of the file");
        status = scan_fatbins(scan, bytes, relocatable, section.sh_addr);
    }
    return status;
}

static bool read_decimal(const char *field, size_t width, uint64_t *value) {
    size_t digits = 0;
    for (*value = 0; digits < width && field[digits] >= '0' && field[digits] <= '9'; digits++)
        *value = *value * 10 + (uint64_t)(field[digits] - '0');
    return digits > 0;
}

/* Names end at a slash. A long one is "/offset", into the member called "//". */
static struct phrase member_name(const struct ar_hdr *header, struct span long_names) {
    struct span name = {(const unsigned char *)header->ar_name, sizeof header->ar_name};
    uint64_t offset;
    if (header->ar_name[0] == '/' &&
        read_decimal(header->ar_name + 1, sizeof header->ar_name - 1, &offset) &&
        offset < long_names.size)
        name = (struct span){long_names.start + offset, long_names.size - offset};
    size_t length = 0;
    while (length < MIN(name.size, sizeof(struct phrase)) && name.start[length] != '/' &&
           name.start[length] >= ' ')
        length++;
    return phrase_of("%.*s", (int)length, (const char *)name.start);
}

static rigel_status scan_archive(struct scan scan, struct span file) {
    struct span long_names = {0};
    for (uint64_t offset = SARMAG; offset < file.size;) {
        struct ar_hdr header;
        struct span member;
        uint64_t size;
        if (!read_at(file, offset, &header, sizeof header) ||
            memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0 ||
            !read_decimal(header.ar_size, sizeof header.ar_size, &size) ||
            !span_cut(file, offset + sizeof header, size, &member))
            return fail(RIGEL_EINVAL, "the archive is damaged or cut short");
        if (memcmp(header.ar_name, "// ", 3) == 0)
            long_names = member;
        if (starts_with(member, ELFMAG)) {
            struct phrase name = member_name(&header, long_names);
            scan.member = name.chars;
            if (scan_elf(&scan, member))
                return fail(RIGEL_EINVAL, "in %s: %s", quoted(name.chars).chars, status_message());
        }
        offset += sizeof header + size + size % 2;
    }
    return RIGEL_OK;
}

rigel_status objects_scan(struct span file, binary_visitor *visit, void *arg) {
    struct scan scan = {.visit = visit, .arg = arg};
    if (starts_with(file, ELFMAG))
        return scan_elf(&scan, file);
    if (starts_with(file, ARMAG))
        return scan_archive(scan, file);
    if (fatbin_starts(file))
        return scan_fatbins(&scan, file, false, 0);
    if (starts_with(file, "!<thin>"))
        return fail(RIGEL_EINVAL, "a thin archive holds no code; inspect its objects");
    if (starts_with(file, "#!"))
        return fail(RIGEL_EINVAL, "this is a script; inspect the program that it starts");
    return fail(RIGEL_EINVAL, "this is not an executable, library, archive, object or fat binary");
}

static rigel_status scan_descriptor(int descriptor, binary_visitor *visit, void *arg) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode))
        return fail(RIGEL_EINVAL, "this is not a regular file");
    if (facts.st_size == 0)
        return fail(RIGEL_EINVAL, "the file is empty");
    size_t size = (size_t)facts.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail(RIGEL_ESYSTEM, "%s", strerror(errno));
    rigel_status status = objects_scan((struct span){bytes, size}, visit, arg);
    munmap(bytes, size);
    return status;
}

rigel_status objects_scan_file(const char *path, binary_visitor *visit, void *arg) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang us */
    rigel_status status = descriptor < 0 ? fail(RIGEL_ESYSTEM, "%s", strerror(errno))
                                         : scan_descriptor(descriptor, visit, arg);
    if (descriptor >= 0)
        close(descriptor);
    return status ? fail(status, "cannot read %s: %s", path, status_message()) : RIGEL_OK;
}

rigel_status objects_scan_holder(const void *address, binary_visitor *visit, void *arg) {
    Dl_info symbol;
    struct link_map *object = NULL;
    if (!dladdr1(address, &symbol, (void **)&object, RTLD_DL_LINKMAP) || !object)
        return fail(RIGEL_EINVAL, "no loaded file holds that function");
    return objects_scan_file(*object->l_name ? object->l_name : "/proc/self/exe", visit, arg);
}
