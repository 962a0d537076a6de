/* Less usual calls, and codelets at the edge of what is valid. */
#include "program.h"

PROGRAM(a_codelet_without_a_function_is_refused) {
    int x = 1;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_codelet compiled_out = {.nbuffers = 1, .modes = {STARPU_W}}, zeroed = {0};
    SHOW(starpu_task_insert(&compiled_out, STARPU_W, handle, 0), -ENODEV);
    SHOW(starpu_task_insert(&zeroed, 0), -ENODEV);
    zeroed.where = STARPU_NOWHERE;
    SHOW(starpu_task_insert(&zeroed, 0), 0);
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
}

BODY(store_team) {
    VECTOR(0)[0] = starpu_combined_worker_get_size();
    VECTOR(0)[1] = starpu_combined_worker_get_rank();
    VECTOR(0)[2] = starpu_combined_worker_get_id() == starpu_worker_get_id();
}

static double one_microsecond(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                              unsigned implementation) {
    (void)task, (void)arch, (void)implementation;
    return 1;
}

PROGRAM(a_team_of_one_with_hints) {
    static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH, .symbol = "team"};
    starpu_perfmodel_init(&model);
    OK(starpu_perfmodel_set_per_devices_cost_function(&model, 0, one_microsecond, STARPU_CPU_WORKER,
                                                      0, 1, -1));
    starpu_perfmodel_get_model_per_devices(&model, 0, STARPU_CPU_WORKER, 0, 1, -1)->cost_function =
        one_microsecond;
    struct starpu_codelet cl = {.cpu_funcs = {store_team}, .nbuffers = 1, .modes = {STARPU_RW}};
    int team[3] = {-1, -1, -1};
    starpu_data_handle_t handle = vector(team, COUNT(team));
    starpu_arbiter_t arbiter = starpu_arbiter_create();
    starpu_data_assign_arbiter(handle, arbiter);
    OK(starpu_task_insert(&cl, STARPU_RW, handle, 0));
    starpu_data_unregister(handle);
    starpu_arbiter_destroy(arbiter);
    SHOW_INTS(team, "1 0 1");
}

PROGRAM(from_a_pointer_to_its_handle) {
    int values[7] = {0};
    starpu_data_handle_t handle = vector(values, 6);
    SHOW(starpu_data_pointer_is_inside(handle, STARPU_MAIN_RAM, &values[5]), 1);
    SHOW(starpu_data_pointer_is_inside(handle, STARPU_MAIN_RAM, &values[6]), 0);
    SHOW(starpu_data_lookup(values) == handle, 1);
    starpu_data_partition(handle, &(struct starpu_data_filter){
                                      .filter_func = starpu_vector_filter_block, .nchildren = 2});
    SHOW(starpu_data_lookup(&values[3]) == starpu_data_get_child(handle, 1), 1);
    starpu_data_unpartition(handle, STARPU_MAIN_RAM);
    SHOW(starpu_data_lookup(&values[3]) == NULL, 1);
    starpu_data_unregister(handle);
    SHOW(starpu_data_lookup(values) == NULL, 1);
}

PROGRAM(job_ids_and_moving_a_list) {
    struct starpu_task *listed = starpu_task_create(), *other = starpu_task_create();
    listed->destroy = other->destroy = 0;
    unsigned long id = starpu_task_get_job_id(listed);
#ifdef STARPU_RIGEL /* StarPU numbers tasks only while it traces */
    CHECK(starpu_task_get_job_id(other) != id);
#endif
    EQUAL(starpu_task_get_job_id(listed), id);
    struct starpu_task_list from, to;
    starpu_task_list_init(&from);
    starpu_task_list_init(&to);
    starpu_task_list_push_back(&from, listed);
    starpu_task_list_move(&to, &from);
    SHOW(starpu_task_list_empty(&from), 1);
    SHOW(starpu_task_list_ismember(&to, listed), 1);
    SHOW(starpu_task_list_ismember(&to, other), 0);
    starpu_task_destroy(listed);
    starpu_task_destroy(other);
}
