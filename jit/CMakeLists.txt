add_library(sdfuse_runtime STATIC
  runtime/BufferPool.cpp
  runtime/CallRuntime.cpp
  runtime/DiskCache.cpp
  runtime/Processors.cpp
  runtime/Workers.cpp)
target_include_directories(sdfuse_runtime PUBLIC include)
target_link_libraries(sdfuse_runtime PUBLIC sdfuse_mlir)

sdfuse_tablegen(sdfuse-tblgen ../ops/Catalogue.td include/sdfuse/Ops.h -gen-cpp-header)
sdfuse_tablegen(sdfuse-tblgen ../ops/Catalogue.td jit/TypedMethods.inc -gen-cpp-bodies)

add_library(sdfuse SHARED
  ${GENERATED}
  cuda/Device.cpp
  cuda/DeviceArray.cpp
  cuda/Dlpack.cpp
  cuda/Driver.cpp
  cuda/Kernels.cpp
  cuda/Launches.cpp
  cuda/MemoryPool.cpp
  AddOp.cpp
  Array.cpp
  CApi.cpp
  Callable.cpp
  CodeCache.cpp
  Codegen.cpp
  Compiler.cpp
  Diagnostics.cpp
  Exec.cpp
  Executable.cpp
  Explain.cpp
  Explanation.cpp
  Frames.cpp
  Function.cpp
  GenericStep.cpp
  Graph.cpp
  GraphState.cpp
  Initializers.cpp
  Layout.cpp
  LoadedObject.cpp
  ParallelCodegen.cpp
  Program.cpp
  ProgressBar.cpp
  Replay.cpp
  Schedule.cpp
  Sharing.cpp
  Signature.cpp
  Slice.cpp
  Specialize.cpp
  Step.cpp
  Stored.cpp
  Target.cpp
  Trainer.cpp
  TrainingStep.cpp
  TypedMethods.cpp
  Types.cpp
  Value.cpp
  formats/Formats.cpp
  formats/ReplaceFile.cpp
  formats/mlir/ParsedFile.cpp
  formats/mlir/Reader.cpp
  formats/mlir/Writer.cpp)
add_library(sdfuse::sdfuse ALIAS sdfuse)
target_compile_features(sdfuse PUBLIC cxx_std_20)
target_include_directories(sdfuse PUBLIC include)
target_include_directories(sdfuse SYSTEM PUBLIC ${SDFUSE_GENERATED}/include)
target_link_libraries(sdfuse PRIVATE sdfuse_lowering sdfuse_ops sdfuse_runtime)
# Only the public API is exported, and the library's own calls to it are direct.
set_target_properties(sdfuse PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_options(sdfuse PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
# The disk cache tells builds apart by this.
target_link_options(sdfuse PRIVATE LINKER:--build-id=sha1)

add_subdirectory(export)
add_subdirectory(formats/onnx)
add_subdirectory(formats/samediff)
