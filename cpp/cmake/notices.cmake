# Installs the licence notices of what is compiled in, as the packages of this build give them.
set(FASTBAYES_EXTRA_NOTICES "" CACHE STRING "Notices of whatever else a package bundles: files or folders")
set(FASTBAYES_LICENSE_TEXTS /usr/share/common-licenses CACHE PATH
  "A folder with the full text MPL-2.0, for packages of Eigen that lack it")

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
  # Eigen's source and some systems' packages have its licences. Debian's package only points to the
  # system's copy of the full text, and the Python package has none.
  file(GLOB texts
    ${eigen}/COPYING.*
    ${eigen}/../../share/licenses/eigen*/COPYING.*
    ${eigen}/../../share/doc/libeigen3-dev/copyright
    ${FASTBAYES_LICENSE_TEXTS}/MPL-2.0)
  if(NOT texts MATCHES "MPL-?2")
    message(WARNING "The full text of Eigen's licence was not found. Before you pass this build on, "
      "set FASTBAYES_LICENSE_TEXTS to a folder that has it as MPL-2.0.")
  endif()
  fastbayes_install_notices(Eigen ${eigen}/Eigen/Core ${destination} ${texts})
  foreach(extra IN LISTS FASTBAYES_EXTRA_NOTICES)
    if(IS_DIRECTORY ${extra})
      install(DIRECTORY ${extra} DESTINATION ${destination})
    else()
      install(FILES ${extra} DESTINATION ${destination})
    endif()
  endforeach()
endfunction()
