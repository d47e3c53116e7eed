sdfuse_tablegen(mlir-tblgen Base.td dialect/Dialect.h.inc -gen-dialect-decls -dialect=sd)
sdfuse_tablegen(mlir-tblgen Base.td dialect/Dialect.cpp.inc -gen-dialect-defs -dialect=sd)
sdfuse_tablegen(mlir-tblgen Base.td dialect/Enums.h.inc -gen-enum-decls)
sdfuse_tablegen(mlir-tblgen Base.td dialect/Enums.cpp.inc -gen-enum-defs)
foreach(group Deferred Primitives Structure)
  sdfuse_tablegen(mlir-tblgen ${group}.td dialect/${group}.h.inc -gen-op-decls)
  sdfuse_tablegen(mlir-tblgen ${group}.td dialect/${group}.cpp.inc -gen-op-defs)
endforeach()

add_library(sdfuse_dialect STATIC
  ${GENERATED}
  Deferred.cpp
  Dialect.cpp
  Extent.cpp
  Folds.cpp
  Primitives.cpp
  Structure.cpp)
target_link_libraries(sdfuse_dialect PUBLIC sdfuse_mlir)
sdfuse_precompile_mlir(sdfuse_dialect)
