# A user's project, in the one LANGUAGE that it is given. It knows only the installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES ${LANGUAGE})

find_package(sdfuse ${VERSION} REQUIRED)

if(LANGUAGE STREQUAL C)
  add_executable(consumer main.c)
else()
  add_executable(consumer Main.cpp)
endif()
target_link_libraries(consumer PRIVATE sdfuse::sdfuse)
