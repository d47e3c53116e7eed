# Parsing MLIR's headers takes two thirds of a compile, so Clang parses them once.
#
# target_precompile_headers would write the build directory's path into the result, and ccache could
# then share no object between two build directories. This one names system headers alone.

set(SDFUSE_PRECOMPILED_HEADER ${PROJECT_BINARY_DIR}/Mlir.pch)

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  block()
    set(headers
      Dialect/Arith/IR/Arith.h
      Dialect/Func/IR/FuncOps.h
      Dialect/GPU/IR/GPUDialect.h
      Dialect/LLVMIR/NVVMDialect.h
      Dialect/Linalg/IR/Linalg.h
      Dialect/Math/IR/Math.h
      Dialect/MemRef/IR/MemRef.h
      Dialect/SCF/IR/SCF.h
      Dialect/Vector/IR/VectorOps.h)
    list(TRANSFORM headers PREPEND --include=mlir/)
    string(TOUPPER ${CMAKE_BUILD_TYPE} type)
    separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}")
    add_custom_command(
      OUTPUT ${SDFUSE_PRECOMPILED_HEADER}
      COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++${CMAKE_CXX_STANDARD} -fPIC
              -isystem ${LLVM_INCLUDE_DIR} ${headers} -fpch-instantiate-templates
              -Xclang -fno-pch-timestamp -MD -MF ${SDFUSE_PRECOMPILED_HEADER}.d
              -x c++-header ${LLVM_INCLUDE_DIR}/mlir/Pass/PassManager.h
              -o ${SDFUSE_PRECOMPILED_HEADER}
      DEPFILE ${SDFUSE_PRECOMPILED_HEADER}.d
      COMMENT "Precompiling MLIR's headers")
  endblock()
  add_custom_target(sdfuse_precompiled_header DEPENDS ${SDFUSE_PRECOMPILED_HEADER})
endif()

# tools/tidy.py checks each file without the precompiled header, and so finds a missing include.
function(sdfuse_precompile_mlir target)
  if(TARGET sdfuse_precompiled_header)
    add_dependencies(${target} sdfuse_precompiled_header)
    target_compile_options(${target} PRIVATE "SHELL:-include-pch ${SDFUSE_PRECOMPILED_HEADER}")
  endif()
endfunction()
