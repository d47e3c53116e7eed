# Every build compiles the fuzzers, so that they cannot rot. Only that of tools/fuzz links them.

add_library(fuzz-base INTERFACE)
target_include_directories(fuzz-base INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(fuzz-base SYSTEM INTERFACE ${SDFUSE_GENERATED})
target_link_libraries(fuzz-base INTERFACE sdfuse::sdfuse)

# A fuzzer that has no entry point of its own gets that of Models.cpp.
add_library(fuzz-common STATIC Edits.cpp Models.cpp)
target_link_libraries(fuzz-common PUBLIC fuzz-base)

# sdfuse_fuzzer(<reader> <source> <libraries>...)
function(sdfuse_fuzzer reader source)
  if(SDFUSE_SANITIZE MATCHES fuzzer-no-link)
    add_executable(fuzz-${reader} ${source})
    target_link_options(fuzz-${reader} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${reader} OBJECT ${source})
  endif()
  target_link_libraries(fuzz-${reader} PRIVATE fuzz-common ${ARGN})
endfunction()

sdfuse_fuzzer(cache Cache.cpp sdfuse_runtime)
sdfuse_fuzzer(csv Csv.cpp sdfuse_data)
sdfuse_fuzzer(fb SameDiff.cpp)
sdfuse_fuzzer(mlir Mlir.cpp)
sdfuse_fuzzer(npy Npy.cpp sdfuse_data)
sdfuse_fuzzer(npz Npz.cpp sdfuse_data)
sdfuse_fuzzer(onnx Onnx.cpp sdfuse_onnx_schema)

add_executable(write-op-seeds WriteOps.cpp)
target_link_libraries(write-op-seeds PRIVATE fuzz-base op-table)

# The mutators are not under test, and their branches must not count as coverage.
if(SDFUSE_SANITIZE MATCHES fuzzer-no-link)
  set_source_files_properties(Edits.cpp Mlir.cpp Onnx.cpp SameDiff.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=all)
endif()
