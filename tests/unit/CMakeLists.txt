find_package(GTest REQUIRED)

# sdfuse_unit_test(<name> <sources>...)
function(sdfuse_unit_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sdfuse::sdfuse GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SDFUSE_VERIFY=1)
endfunction()

sdfuse_unit_test(api-tests
  api/ArrayTest.cpp
  api/ConcurrencyTest.cpp
  api/ExecTest.cpp
  api/FunctionTest.cpp
  api/GraphTest.cpp
  api/LargeTest.cpp
  api/OverlapTest.cpp
  api/SharingTest.cpp
  api/TrainerTest.cpp)

sdfuse_unit_test(far-link-test api/FarLinkTest.cpp)
target_link_libraries(far-link-test PRIVATE sdfuse_runtime)

sdfuse_unit_test(samediff-tests
  samediff/ReadTest.cpp
  samediff/TrainingTest.cpp
  samediff/WriteTest.cpp)
target_include_directories(samediff-tests SYSTEM PRIVATE ${SDFUSE_GENERATED})
target_compile_options(samediff-tests PRIVATE -O0)

sdfuse_unit_test(math-tests MathTest.cpp)
add_test(NAME math-tests-cuda COMMAND math-tests --gtest_brief=1)
set_tests_properties(math-tests-cuda PROPERTIES
  ENVIRONMENT "SDFUSE_VERIFY=1;SDFUSE_TEST_TARGET=cuda;${SDFUSE_EMULATED}")

sdfuse_unit_test(runtime-tests
  runtime/DiskCacheTest.cpp
  runtime/GuardPagesTest.cpp
  runtime/RuntimeTest.cpp
  runtime/TransferTest.cpp)
target_link_libraries(runtime-tests PRIVATE sdfuse_runtime)

add_executable(c-api-test api/c_api_test.c)
set_target_properties(c-api-test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(c-api-test PRIVATE sdfuse::sdfuse)
add_test(NAME c-api-test COMMAND c-api-test)
set_tests_properties(c-api-test PROPERTIES ENVIRONMENT SDFUSE_VERIFY=1)

add_subdirectory(cuda)
add_subdirectory(gpu)
add_subdirectory(graphs)
add_subdirectory(ops)
