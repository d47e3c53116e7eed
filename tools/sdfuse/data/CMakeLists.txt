find_library(SDFUSE_CSV_LIBRARY csv REQUIRED)
find_library(SDFUSE_ZIP_LIBRARY zip REQUIRED)

add_library(sdfuse_data STATIC
  Columns.cpp
  CsvCells.cpp
  CsvRows.cpp
  CsvTable.cpp
  CsvWriter.cpp
  Elements.cpp
  Files.cpp
  Npy.cpp
  Npz.cpp)
target_include_directories(sdfuse_data PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sdfuse_data PUBLIC sdfuse::sdfuse ${SDFUSE_CSV_LIBRARY} ${SDFUSE_ZIP_LIBRARY})
