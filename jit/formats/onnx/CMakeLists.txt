# The reader is generated from ONNX's own schema. Protobuf's lite runtime keeps no registry of
# messages, so it shares a process with the copies in Python's onnx, PyTorch and ONNX Runtime.
find_package(Protobuf REQUIRED)
find_file(SDFUSE_ONNX_SCHEMA onnx/onnx.proto REQUIRED)

set(folder ${SDFUSE_GENERATED}/jit/formats/onnx)
cmake_path(GET SDFUSE_ONNX_SCHEMA PARENT_PATH schema_folder)
file(MAKE_DIRECTORY ${folder})
add_custom_command(
  OUTPUT ${folder}/onnx.pb.h ${folder}/onnx.pb.cc
  COMMAND protobuf::protoc --cpp_out=lite:${folder} -I${schema_folder} onnx.proto
  DEPENDS ${SDFUSE_ONNX_SCHEMA})

add_library(sdfuse_onnx_schema STATIC ${folder}/onnx.pb.cc)
target_link_libraries(sdfuse_onnx_schema PUBLIC protobuf::libprotobuf-lite)
target_compile_options(sdfuse_onnx_schema PRIVATE -O1 -w)

target_sources(sdfuse PRIVATE
  Attributes.cpp Emitter.cpp ExternalData.cpp Inlining.cpp Model.cpp Reader.cpp Resolver.cpp
  Tensors.cpp)
target_link_libraries(sdfuse PRIVATE sdfuse_onnx_schema)
