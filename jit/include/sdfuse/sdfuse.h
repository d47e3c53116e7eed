// The whole C++ API.

#pragma once

#include "sdfuse/Exec.h"
#include "sdfuse/Graph.h"
#include "sdfuse/Initializers.h"
