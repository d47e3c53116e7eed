add_test(NAME lit
  COMMAND lit --verbose --no-progress-bar --succinct ${CMAKE_CURRENT_SOURCE_DIR}
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm_tools=${LLVM_TOOLS_BINARY_DIR})
