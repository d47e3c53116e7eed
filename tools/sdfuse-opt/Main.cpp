#include "tools/sdfuse-opt/Driver.h"

int main(int argc, char **argv) { return sdfuse::runOptimizer(argc, argv); }
