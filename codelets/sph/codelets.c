#include "codelets.h"

#ifdef HAVE_CUDA
extern const rigel_cuda_body sph_extract_cuda, sph_collect_cuda, sph_press_walls_cuda,
    sph_forces_cuda, sph_integrate_cuda, sph_next_step_cuda, sph_count_cuda, sph_measure_cuda;
#define BODIES(codelet) .cpu = codelet##_cpu, .cuda = &codelet##_cuda
#else
#define BODIES(codelet) .cpu = codelet##_cpu
#endif

const rigel_codelet sph_extract = {.name = "extract", BODIES(sph_extract)};
const rigel_codelet sph_collect = {.name = "collect", BODIES(sph_collect)};
const rigel_codelet sph_press_walls = {.name = "press walls", BODIES(sph_press_walls)};
const rigel_codelet sph_forces = {.name = "forces", BODIES(sph_forces)};
const rigel_codelet sph_integrate = {.name = "integrate", BODIES(sph_integrate)};
const rigel_codelet sph_next_step = {.name = "next step", BODIES(sph_next_step)};
const rigel_codelet sph_count = {.name = "count", BODIES(sph_count)};
const rigel_codelet sph_measure = {.name = "measure", BODIES(sph_measure)};
