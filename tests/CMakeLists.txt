# The setting that gives a test the emulator as its CUDA driver.
set(SDFUSE_EMULATED LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/emulator)

add_subdirectory(bench)
add_subdirectory(emulator)
add_subdirectory(unit)
add_subdirectory(processors)
add_subdirectory(fuzz)
add_subdirectory(lit)
add_subdirectory(package)
if(SDFUSE_BUILD_PYTHON)
  add_subdirectory(manual)
endif()
