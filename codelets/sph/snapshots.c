#include "snapshots.h"

#include "codelets.h"
#include "host_task.h"
#include "physics.h"

#include <stdlib.h>

struct delivery {
    const struct sph_model *model;
    const struct sph_lattice *lattice;
    sph_snapshot snapshot; /* its counts are those at the start */
    sph_snapshot_reader *read;
    void *arg;
};

static sph_particle particle_of(const struct delivery *delivery, const struct sph_list *list,
                                int32_t index) {
    struct sph_flow flow = list->motions[index].now;
    return (sph_particle){.position = sph_lattice_point(delivery->lattice, list->places[index]),
                          .density = SPH_DENSITY * (1 + (double)flow.excess),
                          .velocity = {flow.vx, flow.vy, flow.vz},
                          .pressure =
                              (float)SPH_DENSITY * sph_pressure(delivery->model, flow.excess),
                          .id = (uint32_t)list->labels[index].id};
}

static int deliver_cpu(const rigel_call *call) {
    const struct delivery *delivery = call->arg;
    sph_snapshot snapshot = delivery->snapshot;
    sph_particle *by_id = calloc(snapshot.fluid_count + snapshot.wall_count, sizeof *by_id);
    if (!by_id)
        return rigel_fail("out of memory for a snapshot");
    for (size_t block = 0; block < call->count; block++) {
        const struct sph_list *list = sph_list_at(call, block);
        for (int32_t i = 0; i < *list->count; i++)
            by_id[list->labels[i].id] = particle_of(delivery, list, i);
    }
    snapshot.fluid = by_id;
    snapshot.walls = by_id + snapshot.fluid_count;
    snapshot.fluid_count = 0;
    for (const sph_particle *particle = by_id; particle < snapshot.walls; particle++)
        if (particle->density != 0) /* or else it has escaped */
            by_id[snapshot.fluid_count++] = *particle;
    int result = delivery->read(delivery->arg, &snapshot);
    free(by_id);
    return result;
}

rigel_status sph_submit_snapshot(struct sph_snapshots *snapshots, const struct sph_blocks *blocks,
                                 const sph_state *state, sph_snapshot_reader *read, void *arg) {
    static const rigel_codelet deliver = {.name = "snapshot", .cpu = deliver_cpu};
    rigel_access copies[SPH_MOST_BLOCKS] = {0};
    struct sph_job everything = {.model = *blocks->model};
    rigel_status status =
        sph_agree(rigel_wait(snapshots->before_last)); /* bounds the memory that copies take */
    for (int i = 0; !status && i < blocks->count; i++) {
        copies[i].mode = RIGEL_READ;
        if (!(status = sph_register_list(&copies[i].handle, "snapshot", i,
                                         blocks->at[i].room.particles, blocks->at[i].rank)))
            status = sph_submit(&sph_extract,
                                .data = {RIGEL_R(blocks->at[i].particles),
                                         RIGEL_W(copies[i].handle), RIGEL_SCRATCH(blocks->scratch)},
                                .arg = RIGEL_VALUE(everything));
    }
    struct delivery delivery = {blocks->model,
                                snapshots->lattice,
                                {.time = state->time,
                                 .steps = state->steps,
                                 .fluid_count = state->fluid + state->escaped,
                                 .wall_count = state->walls},
                                read,
                                arg};
    if (!status) {
        snapshots->before_last = snapshots->last;
        status = sph_host_task(SPH_LEADER, &deliver, copies, (size_t)blocks->count,
                               (rigel_value)RIGEL_VALUE(delivery), &snapshots->last);
    }
    for (int i = 0; i < blocks->count; i++)
        sph_forget(&copies[i].handle);
    return status;
}
