set(rows Convolution Elementwise Indexing Layers Losses Normalization Reductions Shapes Updaters)
list(TRANSFORM rows REPLACE "(.+)" "rows/\\1.cpp")
set(tests CornersTest.cpp EdgeCasesTest.cpp Nd4jDifferencesTest.cpp Nd4jVectorsTest.cpp TableTest.cpp)
# Optimizing these takes far longer than it saves; the references spend their time in Nd.cpp.
set_source_files_properties(${rows} ${tests} PROPERTIES COMPILE_OPTIONS -O0)

add_executable(op-tests ${rows} ${tests} Nd.cpp Row.cpp Trials.cpp)
target_compile_definitions(op-tests PRIVATE
  SDFUSE_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
target_include_directories(op-tests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(op-tests PRIVATE sdfuse::sdfuse GTest::gtest_main $<LINK_ONLY:sdfuse_mlir>)

# There are over a thousand tests, so a process runs many.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME ops-${shard} COMMAND op-tests --gtest_brief=1)
  set_tests_properties(ops-${shard} PROPERTIES
    ENVIRONMENT "SDFUSE_VERIFY=1;GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
endforeach()
