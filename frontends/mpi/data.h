#ifndef RIGEL_MPI_DATA_H
#define RIGEL_MPI_DATA_H

/* Forgets all owners. */
void data_close(void);

#endif
