add_executable(sdfuse-tblgen
  Catalogue.cpp CppMethods.cpp Main.cpp Methods.cpp PythonMethods.cpp Records.cpp Reference.cpp
  SameDiffForms.cpp)
target_include_directories(sdfuse-tblgen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(sdfuse-tblgen PRIVATE LLVMTableGen LLVMSupport)
set_target_properties(sdfuse-tblgen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
