#include "vtk.h"

#include <string.h>

#define XML_START "<?xml version=\"1.0\"?>\n<!-- " FILE_MARK " -->\n"
#define BYTE_ORDER_NAME (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BigEndian" : "LittleEndian")

enum array {
    POSITION,
    CONNECTIVITY, /* each particle is a cell of its own, so that filters can pick among them */
    OFFSETS,
    ID,
    VELOCITY,
    PRESSURE,
    DENSITY,
    FLUID_ARRAYS,
    WALL_ARRAYS = VELOCITY
};

static const struct {
    const char *name, *type;
    int components;
    size_t bytes; /* for a particle */
} arrays[FLUID_ARRAYS] = {
    [POSITION] = {"position", "Float64", 3, 24}, [CONNECTIVITY] = {"connectivity", "Int32", 1, 4},
    [OFFSETS] = {"offsets", "Int32", 1, 4},      [ID] = {"id", "UInt32", 1, 4},
    [VELOCITY] = {"velocity", "Float32", 3, 12}, [PRESSURE] = {"pressure", "Float32", 1, 4},
    [DENSITY] = {"density", "Float32", 1, 4},
};

static void pack(enum array array, const sph_particle *particle, size_t index, char *to) {
    int32_t cell = (int32_t)index + (array == OFFSETS);
    float density = (float)particle->density;
    const void *from[FLUID_ARRAYS] = {[POSITION] = &particle->position,
                                      [CONNECTIVITY] = &cell,
                                      [OFFSETS] = &cell,
                                      [ID] = &particle->id,
                                      [VELOCITY] = particle->velocity,
                                      [PRESSURE] = &particle->pressure,
                                      [DENSITY] = &density};
    memcpy(to, from[array], arrays[array].bytes);
}

static void append_array(FILE *file, enum array array, const sph_particle *particles,
                         size_t count) {
    char chunk[24 * 1024];
    size_t bytes = arrays[array].bytes, used = 0;
    uint64_t total = count * bytes;
    fwrite(&total, sizeof total, 1, file);
    for (size_t i = 0; i < count; i++) {
        pack(array, &particles[i], i, chunk + used);
        used += bytes;
        if (used + bytes > sizeof chunk || i + 1 == count) {
            fwrite(chunk, 1, used, file);
            used = 0;
        }
    }
}

static void declare_arrays(FILE *file, const char *element, const char *attributes,
                           enum array first, enum array end, size_t count) {
    size_t offset = 0;
    fprintf(file, "   <%s%s>\n", element, attributes);
    for (enum array array = 0; array < end; array++) {
        if (array >= first)
            fprintf(file,
                    "    <DataArray Name=\"%s\" type=\"%s\" NumberOfComponents=\"%d\" "
                    "format=\"appended\" offset=\"%zu\"/>\n",
                    arrays[array].name, arrays[array].type, arrays[array].components, offset);
        offset += sizeof(uint64_t) + count * arrays[array].bytes;
    }
    fprintf(file, "   </%s>\n", element);
}

/* `time` is NULL for the walls, which stand for all times. */
static bool write_particles(const struct folder *folder, const char *name, const double *time,
                            const sph_particle *particles, size_t count) {
    enum array end = time ? FLUID_ARRAYS : WALL_ARRAYS;
    if (count > INT32_MAX)
        return FAIL("cannot write %s/%s: it holds at most %d particles", folder->path, name,
                    INT32_MAX);
    FILE *file = folder_begin(folder, name);
    if (!file)
        return false;
    fprintf(file,
            XML_START "<VTKFile type=\"PolyData\" version=\"1.0\" byte_order=\"%s\" "
                      "header_type=\"UInt64\">\n <PolyData>\n",
            BYTE_ORDER_NAME);
    if (time)
        fprintf(file,
                "  <FieldData>\n   <DataArray Name=\"TimeValue\" type=\"Float64\" "
                "NumberOfTuples=\"1\" format=\"ascii\">%.12g</DataArray>\n  </FieldData>\n",
                *time);
    fprintf(file, "  <Piece NumberOfPoints=\"%zu\" NumberOfVerts=\"%zu\">\n", count, count);
    declare_arrays(file, "Points", "", POSITION, CONNECTIVITY, count);
    declare_arrays(file, "Verts", "", CONNECTIVITY, ID, count);
    declare_arrays(file, "PointData", time ? " Scalars=\"pressure\" Vectors=\"velocity\"" : "", ID,
                   end, count);
    fputs("  </Piece>\n </PolyData>\n <AppendedData encoding=\"raw\">\n_", file);
    for (enum array array = 0; array < end; array++)
        append_array(file, array, particles, count);
    fputs("\n </AppendedData>\n</VTKFile>\n", file);
    return folder_commit(folder, name, file);
}

bool vtk_write_fluid(const struct folder *folder, unsigned frame, const sph_snapshot *snapshot) {
    char name[32];
    snprintf(name, sizeof name, FLUID_FILE, frame);
    return write_particles(folder, name, &snapshot->time, snapshot->fluid, snapshot->fluid_count);
}

bool vtk_write_walls(const struct folder *folder, const sph_snapshot *snapshot) {
    return write_particles(folder, WALLS_FILE, NULL, snapshot->walls, snapshot->wall_count);
}

bool vtk_write_series(const struct folder *folder, const double *times, unsigned frames) {
    FILE *file = folder_begin(folder, SERIES_FILE);
    if (!file)
        return false;
    fputs(XML_START "<VTKFile type=\"Collection\" version=\"1.0\">\n <Collection>\n", file);
    for (unsigned frame = 0; frame < frames; frame++)
        fprintf(file, "  <DataSet timestep=\"%.12g\" part=\"0\" file=\"" FLUID_FILE "\"/>\n",
                times[frame], frame);
    fputs(" </Collection>\n</VTKFile>\n", file);
    return folder_commit(folder, SERIES_FILE, file);
}
