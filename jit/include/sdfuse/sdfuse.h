// The whole C++ API.

#pragma once

#include "sdfuse/DeviceArray.h"
#include "sdfuse/Exec.h"
#include "sdfuse/Export.h"
#include "sdfuse/Graph.h"
#include "sdfuse/Initializers.h"
#include "sdfuse/Version.h"
