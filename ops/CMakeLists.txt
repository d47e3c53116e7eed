# A family is one .td file of op records and one .cpp file that says what they mean.
set(families
  Arithmetic Math Logic Activations Reductions Statistics Shapes Indexing
  Layers Normalization Convolution Attention Random Losses Updaters)

list(TRANSFORM families REPLACE "(.+)" "include \"ops/families/\\1.td\"\n" OUTPUT_VARIABLE includes)
list(TRANSFORM families REPLACE "(.+)" "SDFUSE_FAMILY(\\1)\n" OUTPUT_VARIABLE names)
list(JOIN includes "" includes)
list(JOIN names "" names)
file(CONFIGURE OUTPUT ${SDFUSE_GENERATED}/ops/Families.td CONTENT "${includes}")
file(CONFIGURE OUTPUT ${SDFUSE_GENERATED}/ops/Families.inc CONTENT "${names}")

sdfuse_tablegen(mlir-tblgen NamedOp.td ops/NamedOp.h.inc -gen-op-interface-decls)
sdfuse_tablegen(mlir-tblgen NamedOp.td ops/NamedOp.cpp.inc -gen-op-interface-defs)
sdfuse_tablegen(sdfuse-tblgen Catalogue.td ops/Catalogue.inc -gen-catalogue)
foreach(family IN LISTS families)
  sdfuse_tablegen(mlir-tblgen families/${family}.td ops/families/${family}.h.inc -gen-op-decls)
  sdfuse_tablegen(mlir-tblgen families/${family}.td ops/families/${family}.cpp.inc -gen-op-defs)
  set(classes ${SDFUSE_GENERATED}/ops/families/${family}Classes.cpp)
  configure_file(families/Classes.cpp.in ${classes} @ONLY)
  list(APPEND sources families/${family}.cpp ${classes})
endforeach()

sdfuse_tablegen(mlir-tblgen onnx/Op.td ops/onnx/Op.h.inc -gen-op-decls)
sdfuse_tablegen(mlir-tblgen onnx/Op.td ops/onnx/Op.cpp.inc -gen-op-defs)
set(onnx
  Activations Attention Convolution Einsum Elementwise Indexing Layers Node Normalization Op
  Recurrent Reductions Resize Shapes)
list(TRANSFORM onnx REPLACE "(.+)" "onnx/\\1.cpp")

add_library(sdfuse_ops STATIC
  ${GENERATED}
  ${sources}
  ${onnx}
  Catalogue.cpp
  Checks.cpp
  ElementArithmetic.cpp
  Evaluate.cpp
  GenericForm.cpp
  Gradients.cpp
  KnownValues.cpp
  Tensor.cpp
  Tracer.cpp
  families/Elementwise.cpp
  formulas/Addresses.cpp
  formulas/Formulas.cpp
  formulas/Windows.cpp)
target_link_libraries(sdfuse_ops PUBLIC sdfuse_dialect)
sdfuse_precompile_mlir(sdfuse_ops)
