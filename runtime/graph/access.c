#include "graph/access.h"

/* The modes that are a role by themselves. Accesses in one of these do not wait for each other.
 * RIGEL_LOOSE and RIGEL_BYPASS are roles too, but are added to a basic mode. */
static const struct role {
    uint8_t mode;
    uint8_t effect; /* on the memory that the body gets */
    const char *name;
} roles[] = {{RIGEL_SCRATCH_SPACE, RIGEL_WRITE, "scratch"},
             {RIGEL_REDUCTION, RIGEL_READ_WRITE, "reduce"},
             {RIGEL_COMMUTING_WRITE, RIGEL_READ_WRITE, "commute"}};

static const struct role *find_role(unsigned mode) {
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (roles[i].mode == mode)
            return &roles[i];
    return NULL;
}

rigel_status access_check_role(unsigned mode, bool is_task) {
    unsigned basic = mode & RIGEL_READ_WRITE;
    if (!find_role(mode) &&
        !(basic && (mode - basic == RIGEL_LOOSE || mode - basic == RIGEL_BYPASS)))
        return fail(RIGEL_EINVAL,
                    "%u is not an access mode; write RIGEL_R(handle), RIGEL_W or RIGEL_RW", mode);
    if (!is_task)
        return fail(
            RIGEL_EINVAL,
            "that mode is for tasks alone; use RIGEL_READ, RIGEL_WRITE or RIGEL_READ_WRITE");
    return RIGEL_OK;
}

struct operand access_with_role(struct handle *handle, unsigned mode) {
    const struct role *role = find_role(mode);
    if (role)
        return (struct operand){handle, role->effect, RANK_SHARED, role->mode, 0};
    uint8_t basic = mode & RIGEL_READ_WRITE;
    return access_bypasses(handle, mode)
               ? (struct operand){handle, basic, RANK_NONE, RIGEL_BYPASS, 0}
               : (struct operand){handle, basic, RANK_SHARED, RIGEL_LOOSE, 0};
}

unsigned operand_access(const struct operand *operand) {
    return operand->role && find_role(operand->role) ? operand->role : operand->mode;
}

const char *access_name(unsigned mode) {
    if (find_role(mode))
        return find_role(mode)->name;
    return mode == RIGEL_READ ? "read" : mode == RIGEL_WRITE ? "write" : "read-write";
}
