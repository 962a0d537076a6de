#include "base/state.h"

struct layer layer;
