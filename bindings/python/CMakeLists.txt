# The build tree gets a complete package too, for PYTHONPATH=build/python.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/sdfuse)
sdfuse_tablegen(sdfuse-tblgen ../../ops/Catalogue.td python/_ops.py -gen-python)

nanobind_add_module(sdfuse_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
  ${GENERATED} src/Arrays.cpp src/Calls.cpp src/DeviceArrays.cpp src/Graphs.cpp src/Lists.cpp
  src/Module.cpp)
target_link_libraries(sdfuse_python PRIVATE sdfuse::sdfuse Python::NumPy)
set_target_properties(sdfuse_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

file(GLOB sources CONFIGURE_DEPENDS sdfuse/*.py sdfuse/*.pyi sdfuse/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources GENERATED)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
