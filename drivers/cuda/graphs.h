/* The operations of struct driver on CUDA graphs. The device thread captures and launches graphs,
 * and any thread may free one. */
#ifndef RIGEL_CUDA_GRAPHS_H
#define RIGEL_CUDA_GRAPHS_H

#include "cuda/gpu.h"

/* Adds a described launch to the step that gpu_capture is calling. */
CUresult graphs_add_kernel(struct graph_builder *builder, const CUDA_KERNEL_NODE_PARAMS *launch);

enum capture_result gpu_capture(struct device *device, const struct capture *work,
                                struct cuda_graph **graph);
rigel_status gpu_launch_graph(struct stream *stream, struct cuda_graph *graph);
void gpu_free_graph(struct cuda_graph *graph);

/* Ends the GPU's capture context, or keeps it for the next start. */
void graphs_close(struct gpu *gpu);

#endif
