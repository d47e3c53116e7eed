# Prefers the compiler, the linker and the cache that tools/setup installs. CMAKE_CXX_COMPILER chooses
# another compiler; CXX does not, because scikit-build-core sets it to the one that built Python.

find_program(SDFUSE_CLANG clang-22)
find_program(SDFUSE_CLANGXX clang++-22)
if(SDFUSE_CLANGXX AND NOT DEFINED CMAKE_CXX_COMPILER)
  set(CMAKE_C_COMPILER ${SDFUSE_CLANG} CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER ${SDFUSE_CLANGXX} CACHE FILEPATH "")
  find_program(SDFUSE_LLD ld.lld-22)
  if(SDFUSE_LLD)
    foreach(kind EXE SHARED MODULE)
      set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld-22)
    endforeach()
  endif()
endif()

# With relative paths in its keys, every clone and every build directory shares the cache's entries.
# ccache asks for that sloppiness wherever a header is precompiled. The locale is part of a key,
# and Python, which runs the wheel's build, sets one where there is none.
find_program(SDFUSE_CCACHE ccache)
if(SDFUSE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env -u LC_ALL -u LC_CTYPE -u LC_MESSAGES LANG=C.UTF-8
        CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
        CCACHE_SLOPPINESS=pch_defines,time_macros ${SDFUSE_CCACHE})
endif()

# The compiler's own code gains nothing from -O3, and takes longer to build with it.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
