add_subdirectory(bench)
add_subdirectory(emulator)
add_subdirectory(unit)
add_subdirectory(lit)
