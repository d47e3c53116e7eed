find_package(FlatBuffers REQUIRED CONFIG)

set(folder ${SDFUSE_GENERATED}/jit/formats/samediff)
add_custom_command(
  OUTPUT ${folder}/Schema_generated.h
  COMMAND flatbuffers::flatc --cpp --scoped-enums --gen-object-api --reflect-types -o ${folder}
          ${CMAKE_CURRENT_SOURCE_DIR}/Schema.fbs
  DEPENDS Schema.fbs)
set(GENERATED ${folder}/Schema_generated.h)
sdfuse_tablegen(sdfuse-tblgen ../../../ops/Catalogue.td jit/formats/samediff/Forms.inc
  -gen-samediff-forms)
add_custom_target(samediff-generated DEPENDS ${GENERATED})

set(sources
  Call.cpp
  Contents.cpp
  Decode.cpp
  Emitter.cpp
  Encode.cpp
  FileBuilder.cpp
  Forms.cpp
  Read.cpp
  ReadTraining.cpp
  Spell.cpp
  Tensors.cpp
  Training.cpp
  Verify.cpp
  Write.cpp
  WriteTraining.cpp)
target_sources(sdfuse PRIVATE ${sources})
add_dependencies(sdfuse samediff-generated)
