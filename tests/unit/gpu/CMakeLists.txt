# The generated kernels, run on the emulator and assembled by ptxas.
if(NOT SDFUSE_BUILD_PYTHON)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

# sdfuse_gpu_test(<name> <file> [SETTINGS <variable=value>...] [ARGUMENTS <pytest's>...])
function(sdfuse_gpu_test name file)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "SETTINGS;ARGUMENTS")
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest --quiet -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${given_ARGUMENTS})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${SDFUSE_EMULATED} ${given_SETTINGS}
    PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/bench)
endfunction()

set(keep SDFUSE_EMULATOR_KEEP=${PROJECT_BINARY_DIR}/emulator/kept)
set(small SDFUSE_VERIFY=1 SDFUSE_EMULATOR_MULTIPROCESSORS=2)
sdfuse_gpu_test(gpu-schedules test_gpu_schedules.py SETTINGS ${small} ${keep})
sdfuse_gpu_test(gpu-schedules-large test_gpu_schedules.py ARGUMENTS -k "not dynamic_batch")
foreach(sm 75 80)
  sdfuse_gpu_test(gpu-schedules-sm${sm} test_gpu_schedules.py
    SETTINGS ${small} SDFUSE_EMULATOR_SM=${sm} ARGUMENTS -k "float16 and (largest or 168)")
endforeach()
sdfuse_gpu_test(gpu-tensor-cores test_tensor_cores.py SETTINGS TRITON_DEFAULT_FP_FUSION=0)

sdfuse_gpu_test(gpu-ptxas test_assembly.py SETTINGS ${keep})
set_tests_properties(gpu-schedules PROPERTIES FIXTURES_REQUIRED no-kept-ptx FIXTURES_SETUP kept-ptx)
set_tests_properties(gpu-ptxas PROPERTIES FIXTURES_REQUIRED kept-ptx)
