# Finds LLVM and MLIR, and defines how the project's libraries and TableGen outputs are declared.

find_package(MLIR 22.1 CONFIG HINTS /usr/lib/llvm-22)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "Building sdfuse needs MLIR 22.1. On Debian 12, tools/setup installs it.")
endif()

# Generated headers go into a system directory: warnings about them are not ours to fix.
set(SDFUSE_GENERATED ${PROJECT_BINARY_DIR}/generated)

add_library(sdfuse_mlir INTERFACE)
target_include_directories(sdfuse_mlir INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(sdfuse_mlir SYSTEM INTERFACE
  ${SDFUSE_GENERATED} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
if(SDFUSE_STATIC_LLVM)
  # MLIR's own targets would bring in the shared libLLVM. The linker takes only the members in use.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  list(JOIN archives "," archives)
  target_link_libraries(sdfuse_mlir INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" z libzstd.a)
  target_link_options(sdfuse_mlir INTERFACE LINKER:--gc-sections)
else()
  target_link_libraries(sdfuse_mlir INTERFACE MLIR LLVM)
endif()

# sdfuse_tablegen(<tool> <source.td> <output> <flags>...)
# Writes ${SDFUSE_GENERATED}/<output> and appends it to the caller's GENERATED list.
function(sdfuse_tablegen tool source output)
  set(path ${SDFUSE_GENERATED}/${output})
  cmake_path(GET path PARENT_PATH directory)
  file(MAKE_DIRECTORY ${directory})
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${tool} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -I${PROJECT_SOURCE_DIR}
            -I${SDFUSE_GENERATED} -I${LLVM_INCLUDE_DIR} --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${tool} ${source}
    DEPFILE ${path}.d
    COMMENT "Generating ${output}")
  set(GENERATED ${GENERATED} ${path} PARENT_SCOPE)
endfunction()
