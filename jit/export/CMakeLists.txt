# The runtime of an exported library is one relocatable object, which sdfuse holds as data. It has
# the little of LLVM's support code that it uses linked in.
add_library(sdfuse_export_runtime OBJECT Runtime.cpp ../compile/Signature.cpp)
target_link_libraries(sdfuse_export_runtime PRIVATE sdfuse_runtime)
if(SDFUSE_SANITIZE)
  # An exported library has no sanitizer to call, so plain objects stand in for the archive's.
  get_target_property(sources sdfuse_runtime SOURCES)
  list(TRANSFORM sources PREPEND ../)
  target_sources(sdfuse_export_runtime PRIVATE ${sources})
  target_compile_options(sdfuse_export_runtime PRIVATE -fno-sanitize=all)
endif()

# ccache does not see what `.incbin` reads, so Embed.S is assembled here, without it.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.o)
add_custom_command(
  OUTPUT ${embedded}
  BYPRODUCTS runtime.o
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o runtime.o $<TARGET_OBJECTS:sdfuse_export_runtime>
          $<TARGET_FILE:sdfuse_runtime> $<TARGET_FILE:LLVMTargetParser> $<TARGET_FILE:LLVMSupport>
          $<TARGET_FILE:LLVMDemangle>
  COMMAND ${CMAKE_C_COMPILER} -c ${CMAKE_CURRENT_SOURCE_DIR}/Embed.S -o ${embedded}
  DEPENDS $<TARGET_OBJECTS:sdfuse_export_runtime> sdfuse_export_runtime sdfuse_runtime Embed.S
  COMMAND_EXPAND_LISTS
  COMMENT "Linking the runtime of exported libraries")
add_custom_target(sdfuse_export_object DEPENDS ${embedded})

add_dependencies(sdfuse sdfuse_export_object)
target_sources(sdfuse PRIVATE CInterface.cpp Export.cpp Linker.cpp)
target_link_libraries(sdfuse PRIVATE ${embedded})
