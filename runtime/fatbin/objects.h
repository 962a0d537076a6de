/* Finds the fat binaries in executables, libraries, archives and objects. There is no shared state,
 * and any thread may call this. */
#ifndef RIGEL_FATBIN_OBJECTS_H
#define RIGEL_FATBIN_OBJECTS_H

#include "fatbin/fatbin.h"

typedef void binary_visitor(void *arg, const rigel_binary *binary);

/* Calls `visit` for each fat binary that has code. The file may be damaged in any way. */
rigel_status objects_scan(struct span file, binary_visitor *visit, void *arg);
rigel_status objects_scan_file(const char *path, binary_visitor *visit, void *arg);

/* Scans the executable or library that `address` belongs to. */
rigel_status objects_scan_holder(const void *address, binary_visitor *visit, void *arg);

#endif
