#include "placement.h"

enum {
    MOST_POLICIES = 64
};

/* ---- Policies -------------------------------------------------------------------------------- */

/* The rank to and from which the fewest bytes travel. */
static int most_data(int me, int size, struct starpu_data_descr *descrs, int count) {
    size_t *bytes = allocate((size_t)size, sizeof *bytes);
    int best = 0;
    (void)me;
    for (int i = 0; i < count; i++) {
        int owner = descrs[i].handle ? starpu_mpi_data_get_rank(descrs[i].handle) : NOT_SET;
        size_t trips =
            (descrs[i].mode & STARPU_R ? 1U : 0U) + (descrs[i].mode & STARPU_W ? 1U : 0U);
        if (owner >= 0 && owner < size)
            bytes[owner] += trips * starpu_data_get_size(descrs[i].handle);
    }
    for (int rank = 1; rank < size; rank++)
        best = bytes[rank] > bytes[best] ? rank : best;
    free(bytes);
    return best;
}

static _Atomic starpu_mpi_select_node_policy_func_t policies[MOST_POLICIES] = {
    [STARPU_MPI_NODE_SELECTION_MOST_R_DATA] = most_data};
static _Atomic int current_policy = STARPU_MPI_NODE_SELECTION_MOST_R_DATA;

static starpu_mpi_select_node_policy_func_t policy_at(call_site site, int number) {
    starpu_mpi_select_node_policy_func_t policy =
        number >= 0 && number < MOST_POLICIES ? policies[number] : NULL;
    if (!policy)
        die(site, "there is no node selection policy %d", number);
    return policy;
}

int starpu_mpi_node_selection_register_policy(starpu_mpi_select_node_policy_func_t policy) {
    for (int number = 0; policy && number < MOST_POLICIES; number++) {
        starpu_mpi_select_node_policy_func_t none = NULL;
        if (atomic_compare_exchange_strong(&policies[number], &none, policy))
            return number;
    }
    die(UNSITED, "the policy is NULL, or there are %d already", MOST_POLICIES);
}

int starpu_mpi_node_selection_unregister_policy(int policy) {
    if (policy_at(UNSITED, policy) == most_data)
        die(UNSITED, "the built-in policy cannot be unregistered");
    policies[policy] = NULL;
    return 0;
}

int starpu_mpi_node_selection_get_current_policy(void) {
    return current_policy;
}

int starpu_mpi_node_selection_set_current_policy(int policy) {
    policy_at(UNSITED, policy);
    current_policy = policy;
    return 0;
}

/* ---- Choosing -------------------------------------------------------------------------------- */

static void add(struct starpu_rigel_arguments *arguments, starpu_data_handle_t handle,
                unsigned mode) {
    struct placement *placement = (struct placement *)arguments;
    if (placement->count == placement->room) {
        struct starpu_data_descr *more = allocate(2 * (size_t)placement->room, sizeof *more);
        memcpy(more, placement->descrs, (size_t)placement->count * sizeof *more);
        placement_close(placement);
        placement->descrs = more;
        placement->room *= 2;
    }
    placement->descrs[placement->count++] = (struct starpu_data_descr){
        handle, mode & STARPU_SCRATCH ? STARPU_SCRATCH : (enum starpu_data_access_mode)mode};
}

static int by_policy(struct placement *placement) {
    int number = placement->arguments.policy;
    if (number == STARPU_MPI_NODE_SELECTION_CURRENT_POLICY)
        number = current_policy;
    const struct group *group = placement->group;
    int rank = policy_at(placement->site, number)(group->me, group->size, placement->descrs,
                                                  placement->count);
    /* A rank that passed NULL for a handle cannot run the task. If the policy picks it all the
     * same, that is because the policy did not see all the data. */
    for (int i = 0; rank == group->me && i < placement->count; i++)
        if (!placement->descrs[i].handle)
            return NOT_SET;
    return rank;
}

static int choose(struct placement *placement) {
    const struct starpu_rigel_arguments *arguments = &placement->arguments;
    if (arguments->rank != NOT_SET)
        return arguments->rank;
    if (arguments->follows_data)
        return arguments->data ? record_of(placement->site, arguments->data)->rank : NOT_SET;
    int rank = NOT_SET;
    bool has_several_owners = false;
    for (int i = 0; i < placement->count; i++) {
        if (!(placement->descrs[i].mode & STARPU_W))
            continue;
        if (!placement->descrs[i].handle)
            return NOT_SET;
        int owner = record_of(placement->site, placement->descrs[i].handle)->rank;
        has_several_owners |= rank != NOT_SET && rank != owner;
        rank = owner;
    }
    return has_several_owners || rank == NOT_SET ? by_policy(placement) : rank;
}

void placement_open(struct placement *placement, call_site site, MPI_Comm comm,
                    const struct starpu_codelet *cl, va_list list) {
    placement->arguments = (struct starpu_rigel_arguments){
        .add = add, .rank = NOT_SET, .policy = STARPU_MPI_NODE_SELECTION_CURRENT_POLICY};
    placement->site = site;
    placement->group = group_of(site, comm);
    placement->descrs = placement->few;
    placement->count = 0;
    placement->room = FEW_HANDLES;
    die_if(starpu_rigel_read_arguments(site, cl, list, &placement->arguments));
    if ((placement->rank = choose(placement)) != NOT_SET)
        peer_or_all(site, placement->group, placement->rank);
}

void placement_close(struct placement *placement) {
    if (placement->descrs != placement->few)
        free(placement->descrs);
}
