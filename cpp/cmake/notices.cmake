# Installs the licence notices of what is compiled in, as the packages of this build give them.
set(FASTBAYES_EXTRA_NOTICES "" CACHE STRING "Notices of whatever else a package bundles: files or folders")

# The comment that opens a header is the one notice that every way of packaging it keeps.
function(fastbayes_install_notices name header destination)
  file(READ ${header} start LIMIT 4000)
  string(REGEX MATCH "^[^#]*" notice "${start}")
  file(WRITE ${PROJECT_BINARY_DIR}/notices/${name}/NOTICE "${notice}")
  file(GLOB texts ${ARGN})
  install(FILES ${PROJECT_BINARY_DIR}/notices/${name}/NOTICE ${texts} DESTINATION ${destination}/${name})
endfunction()

function(fastbayes_install_all_notices destination)
  get_directory_property(eigen DIRECTORY ${PROJECT_SOURCE_DIR}/cpp DEFINITION FASTBAYES_EIGEN_ROOT)
  # Beside the source, in a system's package, or in a Python package.
  fastbayes_install_notices(Eigen ${eigen}/Eigen/Core ${destination}
    ${eigen}/COPYING.*
    ${eigen}/../../share/doc/libeigen3-dev/copyright
    ${eigen}/../../share/licenses/eigen*/COPYING.*
    ${eigen}/../../../cmeel_eigen-*.dist-info/licen?e*/COPYING.*)
  foreach(extra IN LISTS FASTBAYES_EXTRA_NOTICES)
    if(IS_DIRECTORY ${extra})
      install(DIRECTORY ${extra} DESTINATION ${destination})
    else()
      install(FILES ${extra} DESTINATION ${destination})
    endif()
  endforeach()
endfunction()
