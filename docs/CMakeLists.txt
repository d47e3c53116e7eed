sdfuse_tablegen(sdfuse-tblgen ../ops/Catalogue.td docs/ops.md -gen-reference)
add_custom_target(generated-reference ALL DEPENDS ${GENERATED})
add_custom_target(op-reference
  COMMAND ${CMAKE_COMMAND} -E copy ${GENERATED} ${CMAKE_CURRENT_SOURCE_DIR}/ops.md
  DEPENDS generated-reference)
add_test(NAME op-reference-is-current COMMAND diff -u ${CMAKE_CURRENT_SOURCE_DIR}/ops.md ${GENERATED})

add_subdirectory(examples)
