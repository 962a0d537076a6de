! For preprocessed (.F90) programs: `call rigel_wait_all(RIGEL_HERE)` makes messages name the line.
#ifndef RIGEL_HERE
#define RIGEL_HERE file=__FILE__, line=__LINE__
#endif
