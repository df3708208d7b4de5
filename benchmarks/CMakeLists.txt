# This builds the benchmarks' C++ programs, which latency.py runs.
cmake_minimum_required(VERSION 3.21)
project(fastbayes_benchmarks LANGUAGES CXX)

find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
set(FASTBAYES_C ON)
add_subdirectory(.. fastbayes)

add_executable(one_row one_row.cpp)
target_include_directories(one_row PRIVATE ../tests/cpp)
target_link_libraries(one_row PRIVATE fastbayes::fastbayes fastbayes::c Eigen3::Eigen)
# The Eigen baseline gets every instruction that the library may choose at run time.
target_compile_options(one_row PRIVATE -march=native)

add_executable(few_rows few_rows.cpp)
target_include_directories(few_rows PRIVATE ../tests/cpp)
target_link_libraries(few_rows PRIVATE fastbayes::fastbayes fastbayes::c)
