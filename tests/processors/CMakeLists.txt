# The library again, from the same objects, but with a stand-in for the host. Tests find it through
# LD_LIBRARY_PATH, so it has its own folder. tools/test-processors runs the whole op table on it.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)

add_library(sdfuse-on-emulator SHARED
  Host.cpp "$<FILTER:$<TARGET_OBJECTS:sdfuse>,EXCLUDE,/compile/Host\\.cpp>")
add_dependencies(sdfuse-on-emulator sdfuse)
target_compile_definitions(sdfuse-on-emulator PRIVATE
  SDFUSE_PYTHON="${Python_EXECUTABLE}" SDFUSE_PROCESSORS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(sdfuse-on-emulator PRIVATE
  $<TARGET_PROPERTY:sdfuse,LINK_LIBRARIES> Python::Python)
target_link_options(sdfuse-on-emulator PRIVATE $<TARGET_PROPERTY:sdfuse,LINK_OPTIONS>)
get_target_property(soversion sdfuse SOVERSION)
set_target_properties(sdfuse-on-emulator PROPERTIES SOVERSION ${soversion}
  OUTPUT_NAME sdfuse LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/processors)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

set(sample --gtest_brief=1 --gtest_filter=*Shapes/relu_layer:*Shapes/softmax:*.DTypes/cast)
set(baseline SDFUSE_VERIFY=1 SDFUSE_TEST_TARGET=cpu:x86-64)
add_test(NAME ops-x86-64 COMMAND op-tests ${sample})
add_test(NAME math-tests-x86-64 COMMAND math-tests --gtest_brief=1)
set_tests_properties(ops-x86-64 math-tests-x86-64 PROPERTIES ENVIRONMENT "${baseline}")
foreach(processor x86-64-v4 armv8-a)
  add_test(NAME ops-${processor} COMMAND op-tests ${sample})
  set_tests_properties(ops-${processor} PROPERTIES ENVIRONMENT
    "SDFUSE_VERIFY=1;SDFUSE_TEST_TARGET=cpu:${processor};LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/processors")
endforeach()
