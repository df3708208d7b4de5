# The shared library of the C interface. It holds the core, unless that is shared too.
add_library(fastbayes_c SHARED src/c/interface.cpp)
add_library(fastbayes::c ALIAS fastbayes_c)
target_link_libraries(fastbayes_c PRIVATE fastbayes)
target_include_directories(fastbayes_c
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(fastbayes_c PROPERTIES
  EXPORT_NAME c
  DEFINE_SYMBOL FASTBAYES_C_BUILD
  CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden
  # It changes only if binary compatibility breaks, whatever the project's version.
  SOVERSION 1)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(fastbayes_c PRIVATE
    # Unloading it would unload OpenMP from under its waiting threads.
    LINKER:-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/c/exports.map)
  if(BUILD_SHARED_LIBS)
    set_target_properties(fastbayes_c PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
endif()
