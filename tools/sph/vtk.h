/* Files for ParaView: VTK's XML polydata, with the arrays appended in binary. */
#ifndef RIGEL_SPH_VTK_H
#define RIGEL_SPH_VTK_H

#include "folder.h"

bool vtk_write_fluid(const struct folder *folder, unsigned frame, const sph_snapshot *snapshot);
bool vtk_write_walls(const struct folder *folder, const sph_snapshot *snapshot);

/* The index of the first `frames` files of the fluid. */
bool vtk_write_series(const struct folder *folder, const double *times, unsigned frames);

#endif
