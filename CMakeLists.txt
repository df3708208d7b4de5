cmake_minimum_required(VERSION 3.21...4.1)

# The version is typed once, in its header.
set(version_header ${CMAKE_CURRENT_SOURCE_DIR}/cpp/include/fastbayes/version.h)
file(STRINGS ${version_header} version REGEX "^#define FASTBAYES_VERSION_[A-Z]+ [0-9]+")
list(TRANSFORM version REPLACE "[^0-9]" "")
list(JOIN version . version)
project(fastbayes VERSION ${version} LANGUAGES CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})

option(FASTBAYES_OPENMP "Use threads, if the compiler has OpenMP" ON)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(is_own_build ON)
endif()
option(FASTBAYES_C "Build the shared library of the C interface" ${is_own_build})
option(FASTBAYES_TESTS "Build the C++ tests and examples" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_subdirectory(cpp)
include(cpp/cmake/notices.cmake)

# SKBUILD is also set when another Python package builds this one as a subproject.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python/bindings)
else()
  include(cpp/cmake/install.cmake)
endif()

if(FASTBAYES_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
