find_package(benchmark REQUIRED)

add_executable(sdfuse-bench Benchmarks.cpp)
target_link_libraries(sdfuse-bench PRIVATE sdfuse::sdfuse benchmark::benchmark_main)

add_executable(machine-limits MachineLimits.cpp)
target_compile_options(machine-limits PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(machine-limits PRIVATE sdfuse_runtime benchmark::benchmark)
