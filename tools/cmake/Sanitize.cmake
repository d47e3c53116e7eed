# Instruments, as SDFUSE_SANITIZE says, the targets that are declared after this file is included.

if(NOT SDFUSE_SANITIZE)
  return()
endif()

block(PROPAGATE CMAKE_C_FLAGS_RELEASE CMAKE_CXX_FLAGS_RELEASE)
  set(flags
    -O1 -DNDEBUG -gline-tables-only -fno-omit-frame-pointer
    -fsanitize=${SDFUSE_SANITIZE} -fno-sanitize-recover=all
    # That check reads the bytes before a function, which for generated code may be unmapped.
    -fno-sanitize=function
    # An index past a container's size is often still inside its allocation.
    -D_GLIBCXX_ASSERTIONS
    # LLVM's allocators are inline, and poison their spare memory in a file that is instrumented.
    # The installed libraries are not, so their copies would hand that memory out still poisoned.
    -D__asan_poison_memory_region=__asan_unpoison_memory_region)
  list(JOIN flags " " CMAKE_CXX_FLAGS_RELEASE)
  set(CMAKE_C_FLAGS_RELEASE ${CMAKE_CXX_FLAGS_RELEASE})
endblock()

# Our own pool does poison its memory.
cmake_language(DEFER CALL target_compile_options sdfuse_runtime PRIVATE -U__asan_poison_memory_region)
