find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
  arrays.cpp
  encoding.cpp
  file.cpp
  gil.cpp
  labels.cpp
  loss.cpp
  model.cpp
  module.cpp
  moments.cpp
  passes.cpp
  plain.cpp
  queries.cpp
  query.cpp
  recipe.cpp
  rule.cpp
  training.cpp)
target_link_libraries(_core PRIVATE fastbayes::fastbayes)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/cpp/internal)
# Most of the bindings' build time is pybind11's templates, which one unit compiles once.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Keeps this copy of the core apart from one that an embedding application links.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()

install(TARGETS _core DESTINATION fastbayes)

set(licenses ${SKBUILD_METADATA_DIR}/licenses)
if(NOT SKBUILD_METADATA_DIR)
  set(licenses fastbayes/licenses)
endif()
fastbayes_install_all_notices(${licenses})
fastbayes_install_notices(pybind11 ${pybind11_INCLUDE_DIR}/pybind11/pybind11.h ${licenses}
  ${pybind11_INCLUDE_DIR}/../../pybind11-*.dist-info/licenses/LICENSE)
