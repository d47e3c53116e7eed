add_executable(sdfuse-opt Main.cpp)
target_link_libraries(sdfuse-opt PRIVATE sdfuse_lowering)
