# The terms of what the binaries hold, which NOTICE lists. Each text comes from the package that the
# build used.

# sdfuse_install_notices(<destination> [WITH_COMMAND] [WITH_PYTHON] [<install's options>...])
# Fills <destination>/third-party, for the library and for those parts.
function(sdfuse_install_notices destination)
  cmake_parse_arguments(PARSE_ARGV 1 given "WITH_COMMAND;WITH_PYTHON" "" "")
  set(folder ${destination}/third-party)
  set(options ${given_UNPARSED_ARGUMENTS})

  set(packages libflatbuffers-dev libonnx-dev libprotobuf-dev libzstd-dev llvm-22-dev)
  set(common Apache-2.0 BSD)
  # These have terms of their own, which are only in the comments at their heads.
  set(headers ${LLVM_INCLUDE_DIR}/llvm/Support/ConvertUTF.h ${LLVM_INCLUDE_DIR}/llvm/Support/xxhash.h)
  if(given_WITH_COMMAND)
    list(APPEND packages libcli11-dev libcsv-dev libzip-dev nlohmann-json3-dev)
    list(APPEND common LGPL-2.1)
  endif()
  if(given_WITH_PYTHON)
    list(APPEND headers ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h)
    file(GLOB nanobind ${NB_DIR}-*.dist-info/licenses/LICENSE)
    install(FILES "${nanobind}" DESTINATION ${folder} RENAME nanobind.txt ${options})
  endif()

  foreach(package IN LISTS packages)
    string(REGEX REPLACE "-dev$" .txt name ${package})
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${folder} RENAME ${name} ${options})
  endforeach()
  list(TRANSFORM common PREPEND /usr/share/common-licenses/)
  install(FILES ${common} DESTINATION ${folder}/common-licenses ${options})
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(FIND "${text}" "\n#ifndef" length)
    string(SUBSTRING "${text}" 0 ${length} text)
    cmake_path(GET header STEM name)
    file(WRITE ${PROJECT_BINARY_DIR}/notices/${name}.txt "${text}\n")
    install(FILES ${PROJECT_BINARY_DIR}/notices/${name}.txt DESTINATION ${folder} ${options})
  endforeach()
endfunction()
