/* The layer's headers turn most calls into ones whose names end in _at. So a binary that imports
 * the plain names, and none of those, has seen other headers. */
#include "base/mixing.h"

#include <dlfcn.h>
#include <link.h>

struct imports {
    bool has_sited, has_task_call, has_init, has_conf;
};

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static void note_import(struct imports *imports, const char *name) {
    static const char *const task_calls[] = {"task_submit",     "task_insert",     "insert_task",
                                             "mpi_task_insert", "mpi_insert_task", NULL};
    static const char *const inits[] = {"init", "initialize", "mpi_init_conf", NULL};
    if (strncmp(name, "starpu_", strlen("starpu_")) != 0)
        return;
    imports->has_sited |= strcmp(name + strlen(name) - strlen("_at"), "_at") == 0;
    name += strlen("starpu_");
    imports->has_task_call |= is_one_of(name, task_calls);
    imports->has_init |= is_one_of(name, inits);
    imports->has_conf |= strcmp(name, "conf_init") == 0;
}

/* The loader may or may not have added the base to an address in the dynamic section. */
static const void *address_in(const struct dl_phdr_info *binary, ElfW(Addr) address) {
    return (const void *)(address < binary->dlpi_addr ? binary->dlpi_addr + address : address);
}

/* The second word of either hash table is a count of symbols that covers the imported ones. */
static struct imports imports_of(const struct dl_phdr_info *binary, const ElfW(Dyn) * entry) {
    const ElfW(Sym) *symbols = NULL;
    const char *names = NULL;
    uint32_t count = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        const void *address = address_in(binary, entry->d_un.d_ptr);
        if (entry->d_tag == DT_SYMTAB)
            symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            names = address;
        else if (entry->d_tag == DT_HASH || entry->d_tag == DT_GNU_HASH)
            count = STARPU_MAX(count, ((const uint32_t *)address)[1]);
    }
    struct imports imports = {0};
    for (uint32_t i = 0; symbols && names && i < count; i++)
        if (symbols[i].st_shndx == SHN_UNDEF)
            note_import(&imports, names + symbols[i].st_name);
    return imports;
}

static int find_stranger(struct dl_phdr_info *binary, size_t size, void *name) {
    (void)size;
    for (int i = 0; i < binary->dlpi_phnum; i++) {
        if (binary->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        struct imports imports =
            imports_of(binary, (const void *)(binary->dlpi_addr + binary->dlpi_phdr[i].p_vaddr));
        *(const char **)name = *binary->dlpi_name ? binary->dlpi_name : program_invocation_name;
        return !imports.has_sited &&
               (imports.has_task_call || (imports.has_init && imports.has_conf));
    }
    return 0;
}

void starpu_headers_are_rigels_so_link_rigels_library_and_not_the_real_starpu(void) {
}

void refuse_mixing(call_site site) {
    Dl_info real;
    const char *name;
    void *only_in_real = dlsym(RTLD_DEFAULT, "starpu_sched_get_predefined_policies");
    if (only_in_real && dladdr(only_in_real, &real))
        die(site,
            "this process has both Rigel's StarPU layer and the real StarPU, %.200s; build "
            "all its parts with one of them",
            real.dli_fname);
    if (dl_iterate_phdr(find_stranger, &name))
        die(site,
            "%.200s was compiled with the real StarPU's headers, but runs with Rigel's "
            "library; compile it again with Rigel's",
            name);
}
