# The headers are those of the JDK whose compiler is on the PATH.
find_program(SDFUSE_JAVAC javac REQUIRED)
file(REAL_PATH ${SDFUSE_JAVAC} javac)
cmake_path(SET JAVA_HOME NORMALIZE ${javac}/../..)
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)

add_library(sdfuse_jni MODULE Marshal.cpp Native.cpp)
target_include_directories(sdfuse_jni PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sdfuse_jni PRIVATE sdfuse::sdfuse JNI::JNI)
set_target_properties(sdfuse_jni PROPERTIES
  CXX_VISIBILITY_PRESET hidden BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
