# What goes into each package: the wheel, the jar, and the tree of `cmake --install`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(tools/cmake/Notices.cmake)

# These three travel as shared libraries. Debian's archive of protobuf is not position-independent,
# it has none of libzip, and libcsv's licence asks that a user can replace it.
set(for_library ${Protobuf_LITE_LIBRARY_RELEASE})
set(for_command ${SDFUSE_CSV_LIBRARY} ${SDFUSE_ZIP_LIBRARY})

# Installs each as one file with the name that the loader asks for, since a wheel holds no links.
function(sdfuse_install_copies destination)
  foreach(link IN LISTS ARGN)
    file(REAL_PATH ${link} library)
    string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" soname ${library})
    install(FILES ${library} DESTINATION ${destination} RENAME ${soname})
  endforeach()
endfunction()

function(sdfuse_install_wheel)
  install(TARGETS sdfuse sdfuse_python LIBRARY DESTINATION sdfuse NAMELINK_SKIP)
  install(FILES ${SDFUSE_GENERATED}/python/_ops.py DESTINATION sdfuse)
  sdfuse_install_copies(sdfuse ${for_library} ${for_command})

  # The libraries are in the package, which each of pip's schemes puts somewhere else.
  get_directory_property(minor DIRECTORY bindings/python DEFINITION Python_VERSION_MINOR)
  foreach(packages . lib/python lib/python3.${minor}/dist-packages lib/python3.${minor}/site-packages
                   lib64/python3.${minor}/site-packages)
    set_property(TARGET sdfuse-command sdfuse-opt APPEND PROPERTY
      INSTALL_RPATH $ORIGIN/../${packages}/sdfuse)
  endforeach()
  install(TARGETS sdfuse-command sdfuse-opt RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})

  sdfuse_install_notices(${SKBUILD_METADATA_DIR}/licenses WITH_COMMAND WITH_PYTHON)
endfunction()

# Maven installs this component. NativeLibraries.java loads the files by these names.
function(sdfuse_install_jar)
  set(only COMPONENT jar EXCLUDE_FROM_ALL)
  file(REAL_PATH ${for_library} protobuf)
  install(FILES ${protobuf} DESTINATION lib RENAME libprotobuf-lite.so ${only})
  install(FILES $<TARGET_FILE:sdfuse> DESTINATION lib RENAME libsdfuse.so ${only})
  install(TARGETS sdfuse_jni LIBRARY DESTINATION lib ${only})
  install(FILES LICENSE NOTICE DESTINATION licenses ${only})
  sdfuse_install_notices(licenses ${only})
endfunction()

function(sdfuse_install_tree)
  install(TARGETS sdfuse EXPORT sdfuse INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY jit/include/ ${SDFUSE_GENERATED}/include/ TYPE INCLUDE
    FILES_MATCHING PATTERN *.h)

  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
    OUTPUT_VARIABLE libraries)
  set_property(TARGET sdfuse-command sdfuse-opt APPEND PROPERTY
    INSTALL_RPATH $ORIGIN/${libraries} $ORIGIN/${libraries}/sdfuse)
  install(TARGETS sdfuse-command sdfuse-opt)
  if(SDFUSE_STATIC_LLVM)
    # In a folder of their own, where they hide no library of the system's from other programs.
    sdfuse_install_copies(${CMAKE_INSTALL_LIBDIR}/sdfuse ${for_library} ${for_command})
  endif()

  # The library's dependencies are all private, so its exported target is the whole configuration.
  set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/sdfuse)
  install(EXPORT sdfuse NAMESPACE sdfuse:: FILE sdfuseConfig.cmake DESTINATION ${folder})
  write_basic_package_version_file(sdfuseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/sdfuseConfigVersion.cmake DESTINATION ${folder})

  install(FILES CHANGELOG.md LICENSE NOTICE TYPE DOC)
  sdfuse_install_notices(${CMAKE_INSTALL_DOCDIR} WITH_COMMAND)
endfunction()

if(SKBUILD)
  sdfuse_install_wheel()
else()
  sdfuse_install_tree()
endif()
if(SDFUSE_BUILD_JAVA)
  sdfuse_install_jar()
endif()
