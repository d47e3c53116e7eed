// Python with a sanitizer's runtime linked in. Preloading the runtime would also put it into every
// program that a test starts.

#include <Python.h>

/// The interpreter and its packages leave much unfreed when they exit.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __lsan_is_turned_off() { return 1; }

int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
