set(rows Convolution Elementwise Indexing Layers Losses Normalization Reductions Shapes Updaters)
list(TRANSFORM rows REPLACE "(.+)" "rows/\\1.cpp")
set(tests CornersTest.cpp EdgeCasesTest.cpp Nd4jDifferencesTest.cpp Nd4jVectorsTest.cpp TableTest.cpp)
# Optimizing these takes far longer than it saves; the references spend their time in Nd.cpp.
set_source_files_properties(${rows} ${tests} PROPERTIES COMPILE_OPTIONS -O0)

add_library(op-table STATIC ${rows} Nd.cpp Row.cpp Trials.cpp)
target_link_libraries(op-table PUBLIC sdfuse::sdfuse GTest::gtest)

add_executable(op-tests ${tests})
target_compile_definitions(op-tests PRIVATE
  SDFUSE_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
target_include_directories(op-tests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(op-tests PRIVATE op-table GTest::gtest_main $<LINK_ONLY:sdfuse_mlir>)

# There are over a thousand tests, so a process runs many.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME ops-${shard} COMMAND op-tests --gtest_brief=1)
  set_tests_properties(ops-${shard} PROPERTIES ENVIRONMENT
    "SDFUSE_VERIFY=1;SDFUSE_GUARD=1;GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
endforeach()

# The same on the emulated GPU. The PTX is kept, for ptxas to assemble.
set(kept ${PROJECT_BINARY_DIR}/emulator/kept)
set(on_gpu SDFUSE_VERIFY=1 SDFUSE_TEST_TARGET=cuda ${SDFUSE_EMULATED})
add_test(NAME ops-cuda-clear COMMAND ${CMAKE_COMMAND} -E rm -rf ${kept})
set_tests_properties(ops-cuda-clear PROPERTIES FIXTURES_SETUP no-kept-ptx)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME ops-cuda-${shard} COMMAND op-tests --gtest_brief=1)
  set_tests_properties(ops-cuda-${shard} PROPERTIES
    FIXTURES_REQUIRED no-kept-ptx FIXTURES_SETUP kept-ptx ENVIRONMENT
    "${on_gpu};SDFUSE_EMULATOR_KEEP=${kept};GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
endforeach()
# The oldest device lacks bfloat16, asynchronous copies and the minimum that keeps a NaN.
add_test(NAME ops-cuda-sm70
  COMMAND op-tests --gtest_brief=1 --gtest_filter=*.DTypes/*:*.ManyTiles/*:*.StaticShapes/*max*)
set_tests_properties(ops-cuda-sm70 PROPERTIES ENVIRONMENT "${on_gpu};SDFUSE_EMULATOR_SM=70")
