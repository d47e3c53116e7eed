find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(SDFUSE_CSV_LIBRARY csv REQUIRED)
find_library(SDFUSE_ZIP_LIBRARY zip REQUIRED)

add_executable(sdfuse-command
  Bench.cpp
  Inputs.cpp
  Inspect.cpp
  Main.cpp
  Run.cpp
  Train.cpp
  data/Columns.cpp
  data/CsvRows.cpp
  data/CsvTable.cpp
  data/CsvWriter.cpp
  data/Elements.cpp
  data/Files.cpp
  data/Npy.cpp
  data/Npz.cpp)
target_include_directories(sdfuse-command PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sdfuse-command PRIVATE SDFUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sdfuse-command PRIVATE
  sdfuse::sdfuse CLI11::CLI11 nlohmann_json::nlohmann_json ${SDFUSE_CSV_LIBRARY}
  ${SDFUSE_ZIP_LIBRARY})
set_target_properties(sdfuse-command PROPERTIES OUTPUT_NAME sdfuse)
