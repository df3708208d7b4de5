# A parent project gets install rules only if it asks for them.
option(FASTBAYES_INSTALL "Install the library and its CMake package" ${PROJECT_IS_TOP_LEVEL})
if(NOT FASTBAYES_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_target_property(FASTBAYES_LIBRARY_TYPE fastbayes TYPE)
get_target_property(FASTBAYES_LINKED fastbayes LINK_LIBRARIES)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fastbayes)

configure_file(${CMAKE_CURRENT_LIST_DIR}/fastbayesConfig.cmake.in fastbayesConfig.cmake @ONLY)
write_basic_package_version_file(fastbayesConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS fastbayes EXPORT fastbayesTargets)
if(FASTBAYES_C)
  install(TARGETS fastbayes_c EXPORT fastbayesTargets)
  file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/fastbayes.pc.in fastbayes.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/fastbayes.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
fastbayes_install_all_notices(${CMAKE_INSTALL_DATADIR}/licenses/fastbayes)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/cpp/include/fastbayes TYPE INCLUDE)
install(EXPORT fastbayesTargets NAMESPACE fastbayes:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/fastbayesConfig.cmake
              ${PROJECT_BINARY_DIR}/fastbayesConfigVersion.cmake
        DESTINATION ${package_dir})
