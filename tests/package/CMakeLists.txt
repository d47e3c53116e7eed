add_test(NAME installed-tree
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_tree.sh ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})

# The same program against the build tree, as a project that uses add_subdirectory has it.
add_executable(consumer consumer/Main.cpp)
target_link_libraries(consumer PRIVATE sdfuse::sdfuse)
add_test(NAME build-tree COMMAND consumer ${PROJECT_VERSION})
