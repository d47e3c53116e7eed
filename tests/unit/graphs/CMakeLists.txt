find_package(CLI11 CONFIG REQUIRED)

add_library(graph-tester STATIC
  Draft.cpp
  Evaluation.cpp
  Generator.cpp
  Judge.cpp
  Recipe.cpp
  RecipeText.cpp
  Rounding.cpp
  Shrink.cpp
  Variations.cpp)
target_link_libraries(graph-tester PUBLIC op-table)

add_executable(random-graphs Main.cpp)
target_compile_options(random-graphs PRIVATE -O0)
target_link_libraries(random-graphs PRIVATE graph-tester CLI11::CLI11)
add_dependencies(random-graphs cuda-emulator)

file(GLOB recipes CONFIGURE_DEPENDS recipes/*.txt)
add_test(NAME random-graphs COMMAND random-graphs --targets cpu,cuda --count 150)
add_test(NAME random-graphs-kept COMMAND random-graphs --targets cpu,cuda --no-shrink ${recipes})
set_tests_properties(random-graphs random-graphs-kept PROPERTIES
  ENVIRONMENT "SDFUSE_VERIFY=1;SDFUSE_EMULATOR_MULTIPROCESSORS=2;${SDFUSE_EMULATED}")

sdfuse_unit_test(graph-tester-tests TesterTest.cpp)
sdfuse_unit_test(thread-count-tests ThreadCountTest.cpp)
foreach(test graph-tester-tests thread-count-tests)
  target_compile_options(${test} PRIVATE -O0)
  target_link_libraries(${test} PRIVATE graph-tester)
endforeach()
target_link_libraries(thread-count-tests PRIVATE sdfuse_runtime)
# LLVM must find the test's own sched_getaffinity.
set_target_properties(thread-count-tests PROPERTIES ENABLE_EXPORTS ON)
