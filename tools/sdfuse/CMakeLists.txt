find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_subdirectory(data)

add_executable(sdfuse-command
  Bench.cpp
  Inputs.cpp
  Inspect.cpp
  Main.cpp
  Run.cpp
  Train.cpp)
target_compile_definitions(sdfuse-command PRIVATE SDFUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sdfuse-command PRIVATE sdfuse_data CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(sdfuse-command PROPERTIES OUTPUT_NAME sdfuse)
