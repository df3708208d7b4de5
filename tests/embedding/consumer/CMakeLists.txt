# An application that uses fastbayes, by the way that HOW names.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

get_filename_component(checkout ../../.. ABSOLUTE)
if(HOW STREQUAL "find_package")
  set(CMAKE_DISABLE_FIND_PACKAGE_Eigen3 ON)
  find_package(fastbayes 0.1 REQUIRED)
elseif(HOW STREQUAL "add_subdirectory")
  add_subdirectory(${checkout} fastbayes)
else()
  include(FetchContent)
  FetchContent_Declare(fastbayes SOURCE_DIR ${checkout})
  FetchContent_MakeAvailable(fastbayes)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_subdirectory(${checkout}/cpp/examples examples)

find_package(Threads REQUIRED)
foreach(program one_row own_eigen own_threads shared_rule)
  add_executable(${program} EXCLUDE_FROM_ALL ${program}.cpp)
  target_link_libraries(${program} PRIVATE fastbayes::fastbayes Threads::Threads)
  target_include_directories(${program} PRIVATE ../../cpp)
endforeach()

target_link_libraries(one_row PRIVATE $<TARGET_NAME_IF_EXISTS:fastbayes::c>)
target_link_options(one_row PRIVATE
  LINKER:--wrap=pthread_mutex_lock,--wrap=GOMP_parallel,--wrap=malloc)

target_include_directories(own_eigen SYSTEM PRIVATE ${EIGEN_HEADERS})
target_compile_options(own_eigen PRIVATE -mavx2 -mfma -fsanitize=address)
target_link_options(own_eigen PRIVATE -fsanitize=address)
