# Sets FASTBAYES_EIGEN_INCLUDE_DIRS from a parent's Eigen, an installed one, or a download.
# Only the include path is used, so that the installed package does not ask for Eigen.

if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 CONFIG QUIET PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
endif()

if(TARGET Eigen3::Eigen)
  set(FASTBAYES_EIGEN_INCLUDE_DIRS $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
  get_target_property(folders Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX MATCH "([A-Za-z]:)?/[^;>]*" FASTBAYES_EIGEN_ROOT "${folders}")
else()
  include(FetchContent)
  # A SOURCE_SUBDIR that does not exist keeps Eigen's own targets and tests out of the build.
  FetchContent_Declare(fastbayes_eigen
    URL https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
    URL_HASH SHA256=8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72
    SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(fastbayes_eigen)
  set(FASTBAYES_EIGEN_INCLUDE_DIRS ${fastbayes_eigen_SOURCE_DIR})
  set(FASTBAYES_EIGEN_ROOT ${fastbayes_eigen_SOURCE_DIR})
endif()
