# The folders are those of cpp/src.
find_package(GTest REQUIRED)

add_executable(fastbayes_tests
  api/decisions_test.cpp
  api/policy_test.cpp
  estimation/moments_test.cpp
  file/file_test.cpp
  platform/host_test.cpp
  scoring/row_inputs_test.cpp
  scoring/shapes_test.cpp
  training/mixture_test.cpp
  training/table_fit_test.cpp)
target_include_directories(fastbayes_tests PRIVATE
  . ${PROJECT_SOURCE_DIR}/cpp/src ${PROJECT_SOURCE_DIR}/cpp/internal)
target_link_libraries(fastbayes_tests PRIVATE fastbayes::fastbayes GTest::gtest_main)
# A shared library hides the private functions that some tests call.
if(BUILD_SHARED_LIBS)
  target_sources(fastbayes_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src/platform/cpu_limits.cpp)
else()
  target_sources(fastbayes_tests PRIVATE
    kernels/cholesky_test.cpp
    kernels/encoding_test.cpp
    kernels/fused_test.cpp
    kernels/gaps_test.cpp
    kernels/products_test.cpp
    kernels/reductions_test.cpp
    kernels/row_distances_test.cpp
    kernels/row_products_test.cpp
    kernels/row_reductions_test.cpp
    kernels/scatter_test.cpp
    kernels/screen_test.cpp
    kernels/shares_test.cpp
    kernels/stakes_test.cpp
    kernels/table_test.cpp
    kernels/tails_test.cpp
    kernels/transpose_test.cpp
    platform/team_ledger_test.cpp
    scoring/shortcut/bounds_test.cpp
    scoring/shortcut/judge_test.cpp
    scoring/shortcut/screen_test.cpp
    training/refinement_test.cpp)
endif()
if(FASTBAYES_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  target_link_libraries(fastbayes_tests PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()

# The whole suite runs on each instruction set, and is skipped on those that the CPU lacks.
foreach(isa baseline avx2 avx512 portable512)
  add_test(NAME core.${isa} COMMAND fastbayes_tests)
  set_tests_properties(core.${isa} PROPERTIES
    ENVIRONMENT FASTBAYES_ISA=${isa}
    SKIP_REGULAR_EXPRESSION "FASTBAYES_ISA is '${isa}', but this machine offers")
endforeach()

if(FASTBAYES_C)
  enable_language(C)
  add_executable(c_interface_test c/interface_test.c)
  target_link_libraries(c_interface_test PRIVATE fastbayes::c)
  target_compile_definitions(c_interface_test PRIVATE
    FASTBAYES_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  target_compile_options(c_interface_test PRIVATE -pedantic-errors)
  # The sanitizers' runtime must have its C++ parts.
  set_target_properties(c_interface_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
  add_test(NAME c_interface COMMAND c_interface_test)
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/cpp/examples examples)
add_test(NAME example COMMAND stream_and_decide)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "run\n.*inspect\n.*replace\n")

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_load ../fuzz/load.cpp)
  target_include_directories(fuzz_load PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_link_libraries(fuzz_load PRIVATE fastbayes::fastbayes)
  target_link_options(fuzz_load PRIVATE -fsanitize=fuzzer)
  file(GLOB seeds ${PROJECT_SOURCE_DIR}/tests/fixtures/*/*.fastbayes
                  ${PROJECT_SOURCE_DIR}/tests/fixtures/*/*/*.fastbayes)
  file(COPY ${seeds} DESTINATION corpus)
  add_test(NAME fuzz COMMAND fuzz_load corpus -seed=1 -max_total_time=30 -max_len=4096 -malloc_limit_mb=8)
endif()
