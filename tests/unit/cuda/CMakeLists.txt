# These run on whichever libcuda.so.1 the loader finds. CTest gives them the emulator, and tools/gpu
# the real driver.
add_executable(cuda-tests CallTest.cpp ErrorTest.cpp PtxTest.cpp SharingTest.cpp Support.cpp TrainingTest.cpp)
target_compile_options(cuda-tests PRIVATE -O0)
target_include_directories(cuda-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cuda-tests PRIVATE sdfuse::sdfuse GTest::gmock_main)
add_dependencies(cuda-tests cuda-emulator)
add_test(NAME cuda-tests COMMAND cuda-tests --gtest_brief=1)
set_tests_properties(cuda-tests PROPERTIES ENVIRONMENT "SDFUSE_VERIFY=1;${SDFUSE_EMULATED}")

if(SDFUSE_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME cuda-python
    COMMAND Python::Interpreter -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_arrays.py)
  add_test(NAME cuda-race
    COMMAND ${PROJECT_SOURCE_DIR}/tools/gpu-run.sh ${PROJECT_BINARY_DIR} ${Python_EXECUTABLE}
            ${PROJECT_SOURCE_DIR}/tests --emulate --no-tests)
  set_tests_properties(cuda-python cuda-race PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;${SDFUSE_EMULATED}")
  # PyTorch brings both headers.
  add_test(NAME cuda-declarations
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}
            -isystem ${Python_SITELIB}/nvidia/cu13/include -isystem ${Python_SITELIB}/torch/include
            ${CMAKE_CURRENT_SOURCE_DIR}/Declarations.cpp)
endif()
