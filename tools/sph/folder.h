/* The folder that output goes to. A file appears there whole or not at all, and only the program's
 * own files are ever replaced or removed: those with one of its names and its mark inside. Even
 * those stay unless the user has asked to overwrite them. */
#ifndef RIGEL_SPH_FOLDER_H
#define RIGEL_SPH_FOLDER_H

#include "common.h"

#include <stdio.h>

#define SERIES_FILE "fluid.pvd"
#define WALLS_FILE "walls.vtp"
#define FLUID_FILE "fluid_%04u.vtp"
#define FRAME_FILE "frame_%04u.png"
#define GAUGES_FILE "gauges.csv"
#define PROBES_FILE "probes.csv"
#define RAW_PROBES_FILE "probes_raw.csv"
#define SETTINGS_FILE "settings.txt"
#define CHECKPOINT_FILE "checkpoint.h5"

/* Stands within the first bytes of every file but the tables and the checkpoint. */
#define FILE_MARK "Written by " PROGRAM
#define GAUGES_MARK "time_s,H1_x"
#define PROBES_MARK "time_s,P1_x"
#define CHECKPOINT_MARK "Rigel checkpoint"

struct folder {
    const char *path;
    int descriptor;
};

/* What a run is going to write. */
struct folder_plan {
    bool frames, gauges, probes, checkpoint;
    const char *plots; /* the case's name, or NULL */
    bool whole;        /* the folder is this run's alone; otherwise it only adds plots to it */
    bool continues;    /* the files there are from this same run, so they stay */
    bool overwrite;
};

/* Fails if the plan would lose an earlier run's results unasked. It creates and changes nothing. */
bool folder_spares_results(const char *path, const struct folder_plan *plan);

/* Creates the folder if need be. Changes nothing in it if another's file is in the plan's way, or
 * if it would lose results unasked. */
bool folder_open(struct folder *folder, const char *path, const struct folder_plan *plan);
void folder_close(struct folder *folder);

/* Fails with the file's name and the words for errno. */
bool folder_cannot_write(const struct folder *folder, const char *name);

/* Waits until a file is on disk, if it exists; "." is the folder's list of names. */
bool folder_sync(const struct folder *folder, const char *name);

/* Starts a file under a hidden name; NULL on failure. Writes to it need no checks of their own. */
FILE *folder_begin(const struct folder *folder, const char *name);

/* Closes the file and gives it its name; if any write failed, removes it. */
bool folder_commit(const struct folder *folder, const char *name, FILE *file);

/* Closes the file and removes it. */
void folder_abandon(const struct folder *folder, const char *name, FILE *file);

#endif
