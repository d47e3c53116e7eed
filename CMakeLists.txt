cmake_minimum_required(VERSION 3.25)
project(sdfuse VERSION 0.1.0 LANGUAGES C CXX)

option(SDFUSE_BUILD_TESTS "Build the tests, the benchmarks and the examples" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)

include(tools/cmake/Mlir.cmake)

add_subdirectory(tools/sdfuse-tblgen)
add_subdirectory(dialect)
add_subdirectory(ops)
add_subdirectory(lowering)
add_subdirectory(tools/sdfuse-opt)
