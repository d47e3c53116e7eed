# The manual's examples run on the build tree, with the emulator as their CUDA driver.
find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME manual COMMAND Python::Interpreter -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR})
set(environment
  ${SDFUSE_EMULATED}
  CC=${CMAKE_C_COMPILER}
  CXX=${CMAKE_CXX_COMPILER}
  PYTHONPATH=${PROJECT_BINARY_DIR}/python
  SDFUSE_BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(manual PROPERTIES
  ENVIRONMENT "${environment}"
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
