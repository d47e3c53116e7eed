#include "sdfuse/Version.h"

#include "sdfuse/c_api.h"

const char *sdfuse::version() { return SDFUSE_VERSION; }

const char *sdfuse_version() { return sdfuse::version(); }
