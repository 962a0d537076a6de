#include "packing.h"

struct datatype {
    enum starpu_data_interface_id id;
    starpu_mpi_datatype_allocate_func_t make;
    starpu_mpi_datatype_node_allocate_func_t make_on_node;
    starpu_mpi_datatype_free_func_t discard;
};

static struct {
    pthread_mutex_t lock;
    struct datatype *all;
    size_t count;
} datatypes = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- Datatypes ------------------------------------------------------------------------------- */

static size_t index_of(enum starpu_data_interface_id id) {
    size_t index = 0;
    while (index < datatypes.count && datatypes.all[index].id != id)
        index++;
    return index;
}

static int set_datatype(call_site site, struct datatype datatype) {
    if (datatype.id < STARPU_MAX_INTERFACE_ID)
        die(site, "%d is not the id of an interface of the program's own", (int)datatype.id);
    pthread_mutex_lock(&datatypes.lock);
    size_t index = index_of(datatype.id);
    if (index == datatypes.count)
        datatypes.all = grow_array(datatypes.all, datatypes.count++, sizeof datatype);
    datatypes.all[index] = datatype;
    pthread_mutex_unlock(&datatypes.lock);
    return 0;
}

int starpu_mpi_interface_datatype_register(enum starpu_data_interface_id id,
                                           starpu_mpi_datatype_allocate_func_t make,
                                           starpu_mpi_datatype_free_func_t discard) {
    return set_datatype(UNSITED, (struct datatype){id, make, NULL, discard});
}

int starpu_mpi_interface_datatype_node_register(enum starpu_data_interface_id id,
                                                starpu_mpi_datatype_node_allocate_func_t make,
                                                starpu_mpi_datatype_free_func_t discard) {
    return set_datatype(UNSITED, (struct datatype){id, NULL, make, discard});
}

int starpu_mpi_interface_datatype_unregister(enum starpu_data_interface_id id) {
    return set_datatype(UNSITED, (struct datatype){.id = id});
}

int starpu_mpi_datatype_register(starpu_data_handle_t handle,
                                 starpu_mpi_datatype_allocate_func_t make,
                                 starpu_mpi_datatype_free_func_t discard) {
    return starpu_mpi_interface_datatype_register(starpu_data_get_interface_id(handle), make,
                                                  discard);
}

int starpu_mpi_datatype_node_register(starpu_data_handle_t handle,
                                      starpu_mpi_datatype_node_allocate_func_t make,
                                      starpu_mpi_datatype_free_func_t discard) {
    return starpu_mpi_interface_datatype_node_register(starpu_data_get_interface_id(handle), make,
                                                       discard);
}

int starpu_mpi_datatype_unregister(starpu_data_handle_t handle) {
    return starpu_mpi_interface_datatype_unregister(starpu_data_get_interface_id(handle));
}

/* ---- Packing, on Rigel's thread for messages ------------------------------------------------- */

struct typed {
    MPI_Datatype type;
    starpu_mpi_datatype_free_func_t discard;
    void *start;
    MPI_Count bytes;
};

/* False if the handle has no datatype. */
static bool open_type(starpu_data_handle_t handle, struct typed *typed) {
    pthread_mutex_lock(&datatypes.lock);
    size_t index = index_of(starpu_data_get_interface_id(handle));
    struct datatype found = index < datatypes.count ? datatypes.all[index] : (struct datatype){0};
    pthread_mutex_unlock(&datatypes.lock);
    /* A function written for an older StarPU returns void, and so any number. Only -1 means that it
     * declines. */
    int result = found.make           ? found.make(handle, &typed->type)
                 : found.make_on_node ? found.make_on_node(handle, STARPU_MAIN_RAM, &typed->type)
                                      : -1;
    if (result == -1)
        return false;
    typed->discard = found.discard;
    typed->start = starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM);
    MPI_Type_size_x(typed->type, &typed->bytes);
    return true;
}

static int close_type(struct typed *typed, const char *failure) {
    if (typed->discard)
        typed->discard(&typed->type);
    return failure ? rigel_fail(failure) : 0;
}

static void *new_buffer(size_t bytes) {
    return (void *)starpu_malloc_on_node_flags(STARPU_MAIN_RAM, STARPU_MAX(bytes, 1), 0);
}

static void free_buffer(void *handle, void *buffer, size_t bytes) {
    (void)handle;
    starpu_free_on_node_flags(STARPU_MAIN_RAM, (uintptr_t)buffer, bytes, 0);
}

static int pack_typed(struct typed *typed, void **bytes, size_t *count) {
    int room, used = 0;
    if (typed->bytes >= INT_MAX)
        return close_type(typed, "a datatype is limited to 2 GiB; use pack_data for more");
    MPI_Pack_size(1, typed->type, MPI_COMM_SELF, &room);
    if (!(*bytes = new_buffer((size_t)room)))
        return close_type(typed, "there is no memory to pack the data in");
    MPI_Pack(typed->start, 1, typed->type, *bytes, room, &used, MPI_COMM_SELF);
    *count = (size_t)used;
    return close_type(typed, NULL);
}

static int unpack_typed(struct typed *typed, const void *bytes, size_t count) {
    int used = 0;
    if (count > INT_MAX || (MPI_Count)count != typed->bytes)
        return close_type(typed, "the message and the handle's datatype differ in size");
    MPI_Unpack(bytes, (int)count, &used, typed->start, 1, typed->type, MPI_COMM_SELF);
    return close_type(typed, NULL);
}

static int pack(void *handle, const rigel_buffer *data, void **bytes, size_t *count) {
    const struct starpu_data_interface_ops *ops = starpu_data_get_interface_ops(handle);
    struct typed typed;
    (void)data;
    if (!starpu_rigel_allocate_on_host(handle))
        return 1;
    if (open_type(handle, &typed))
        return pack_typed(&typed, bytes, count);
    if (!ops->pack_data)
        return rigel_fail("its interface has no pack_data, and no registered datatype");
    starpu_ssize_t packed = 0;
    if (ops->pack_data(handle, STARPU_MAIN_RAM, bytes, &packed) < 0 || packed < 0)
        return rigel_fail("its interface's pack_data failed");
    *count = (size_t)packed;
    return 0;
}

static int unpack(void *handle, const rigel_buffer *data, const void *bytes, size_t count) {
    const struct starpu_data_interface_ops *ops = starpu_data_get_interface_ops(handle);
    struct typed typed;
    (void)data;
    if (!starpu_rigel_allocate_on_host(handle))
        return 1;
    if (open_type(handle, &typed))
        return unpack_typed(&typed, bytes, count);
    if (!ops->peek_data && !ops->unpack_data)
        return rigel_fail("its interface has no unpack_data, and no registered datatype");
    /* unpack_data frees its buffer. */
    void *buffer = ops->peek_data ? (void *)(uintptr_t)bytes : new_buffer(count);
    if (!buffer)
        return rigel_fail("there is no memory to unpack the data from");
    int result = ops->peek_data ? ops->peek_data(handle, STARPU_MAIN_RAM, buffer, count)
                                : ops->unpack_data(handle, STARPU_MAIN_RAM,
                                                   memcpy(buffer, bytes, count), count);
    return result < 0 ? rigel_fail("its interface could not unpack the message") : 0;
}

/* Whether such an array is managed depends on its strides, which may differ from rank to rank. Both
 * ends of a message must agree on packing. */
static bool may_be_managed_elsewhere(starpu_data_handle_t handle) {
    enum starpu_data_interface_id id = starpu_data_get_interface_id(handle);
    return id == STARPU_TENSOR_INTERFACE_ID || id == STARPU_NDIM_INTERFACE_ID;
}

void packing_attach(call_site site, starpu_data_handle_t handle, rigel_handle carrier) {
    rigel_mpi_packing packing = {sizeof packing, pack, unpack, free_buffer, handle};
    if (starpu_rigel_get_handle_info(site, handle).is_managed || may_be_managed_elsewhere(handle))
        require(rigel_mpi_set_packing(carrier, &packing));
}

/* ---- Values ---------------------------------------------------------------------------------- */

bool has_value(call_site site, starpu_data_handle_t handle) {
    rigel_handle_info info;
    if (rigel_get_handle(starpu_rigel_get_handle_info(site, handle).rigel, &info))
        die(site, "%s", rigel_error_message());
    return info.has_contents;
}

void require_value(call_site site, starpu_data_handle_t handle) {
    if (has_value(site, handle))
        return;
    if (!starpu_rigel_get_handle_info(site, handle).has_reduction)
        die(site, "data is to be sent that has no value: nothing has written it on this rank, or "
                  "it was invalidated or flushed since");
    die_if(starpu_rigel_clear(site, handle));
}
