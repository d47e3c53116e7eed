add_library(sdfuse_runtime STATIC
  runtime/BufferPool.cpp
  runtime/CallRuntime.cpp
  runtime/DiskCache.cpp
  runtime/Fork.cpp
  runtime/GuardPages.cpp
  runtime/Headroom.cpp
  runtime/Processors.cpp
  runtime/SharedMutex.cpp
  runtime/Workers.cpp)
target_include_directories(sdfuse_runtime PUBLIC include)
target_link_libraries(sdfuse_runtime PUBLIC sdfuse_mlir)

sdfuse_tablegen(sdfuse-tblgen ../ops/Catalogue.td include/sdfuse/Ops.h -gen-cpp-header)
sdfuse_tablegen(sdfuse-tblgen ../ops/Catalogue.td jit/TypedMethods.inc -gen-cpp-bodies)

add_library(sdfuse SHARED
  ${GENERATED}
  c/Boundary.cpp
  c/Calls.cpp
  c/Graphs.cpp
  c/Handles.cpp
  c/Tensors.cpp
  c/Trainers.cpp
  call/Array.cpp
  call/Callable.cpp
  call/Executable.cpp
  call/Explain.cpp
  call/Explanation.cpp
  call/Frames.cpp
  call/Function.cpp
  call/Layout.cpp
  call/Overlaps.cpp
  call/Program.cpp
  call/Stored.cpp
  compile/CodeCache.cpp
  compile/Codegen.cpp
  compile/Compiler.cpp
  compile/Diagnostics.cpp
  compile/Host.cpp
  compile/LoadedObject.cpp
  compile/ParallelCodegen.cpp
  compile/Processor.cpp
  compile/Signature.cpp
  compile/SplitEntries.cpp
  compile/Target.cpp
  compile/Types.cpp
  cuda/Device.cpp
  cuda/DeviceArray.cpp
  cuda/Dlpack.cpp
  cuda/Driver.cpp
  cuda/Kernels.cpp
  cuda/Launches.cpp
  cuda/MemoryPool.cpp
  formats/Formats.cpp
  formats/ReplaceFile.cpp
  formats/mlir/ParsedFile.cpp
  formats/mlir/Reader.cpp
  formats/mlir/Screen.cpp
  formats/mlir/Writer.cpp
  graph/AddOp.cpp
  graph/Exec.cpp
  graph/GenericStep.cpp
  graph/Graph.cpp
  graph/GraphState.cpp
  graph/Initializers.cpp
  graph/OpInputs.cpp
  graph/Replay.cpp
  graph/Sharing.cpp
  graph/Slice.cpp
  graph/Specialize.cpp
  graph/Step.cpp
  graph/TypedMethods.cpp
  graph/Value.cpp
  support/Version.cpp
  training/ProgressBar.cpp
  training/Schedule.cpp
  training/Trainer.cpp
  training/TrainingRun.cpp
  training/TrainingStep.cpp
  training/Updates.cpp)
add_library(sdfuse::sdfuse ALIAS sdfuse)
target_compile_features(sdfuse PUBLIC cxx_std_20)
target_include_directories(sdfuse PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(sdfuse SYSTEM PUBLIC $<BUILD_INTERFACE:${SDFUSE_GENERATED}/include>)
target_link_libraries(sdfuse PRIVATE sdfuse_lowering sdfuse_ops sdfuse_runtime)
sdfuse_precompile_mlir(sdfuse)
# Only the public API is exported, and the library's own calls to it are direct.
set_target_properties(sdfuse PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_options(sdfuse PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
# Its threads last as long as the process, so it must not be unloaded.
target_link_options(sdfuse PRIVATE LINKER:-z,nodelete)
# The disk cache tells builds apart by this.
target_link_options(sdfuse PRIVATE LINKER:--build-id=sha1)

set_source_files_properties(support/Version.cpp PROPERTIES
  COMPILE_DEFINITIONS SDFUSE_VERSION="${PROJECT_VERSION}")
set_target_properties(sdfuse PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(SDFUSE_STATIC_LLVM)
  # Another LLVM in the process must never meet ours. Packed relocations load faster.
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(sdfuse PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined
    LINKER:-z,pack-relative-relocs $<$<CONFIG:Release>:LINKER:--strip-all>)
  # Protobuf is beside it in a wheel, and in a folder beside it in an installed tree.
  set_target_properties(sdfuse PROPERTIES
    LINK_DEPENDS ${exports} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/sdfuse")
else()
  # libMLIR is not on the loader's path.
  set_target_properties(sdfuse PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
endif()

add_subdirectory(export)
add_subdirectory(formats/onnx)
add_subdirectory(formats/samediff)
