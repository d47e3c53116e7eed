# A stand-in for NVIDIA's driver. Tests find it through LD_LIBRARY_PATH, so it has its own folder.
add_library(cuda-emulator SHARED
  Accesses.cpp
  Block.cpp
  Collectives.cpp
  Driver.cpp
  Floats.cpp
  Formats.cpp
  Integers.cpp
  Launches.cpp
  Machine.cpp
  Memory.cpp
  Parser.cpp
  Statement.cpp
  Warpgroups.cpp)
target_include_directories(cuda-emulator PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(cuda-emulator PRIVATE -ffp-contract=off -fno-math-errno)
set_target_properties(cuda-emulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
if(SDFUSE_SANITIZE)
  # Nothing fuzzes it, and the coverage hooks would slow every instruction.
  target_compile_options(cuda-emulator PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
