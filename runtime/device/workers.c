#include "device/workers.h"

struct cpus cpus;
