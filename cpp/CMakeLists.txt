include(CheckCXXSymbolExists)
include(GNUInstallDirs)
include(cmake/eigen.cmake)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR "fastbayes uses the vector types of GCC and Clang; build it with one of them.")
endif()

# The slowest file comes first, so that a parallel build does not end on it.
add_library(fastbayes
  src/support/linalg.cpp
  src/api/budget.cpp
  src/api/config.cpp
  src/api/internal.cpp
  src/api/loss.cpp
  src/api/mixture.cpp
  src/api/model.cpp
  src/api/moments.cpp
  src/api/posterior.cpp
  src/api/rule.cpp
  src/api/rule_state.cpp
  src/api/table.cpp
  src/estimation/accumulate.cpp
  src/estimation/diagnosis.cpp
  src/estimation/estimate.cpp
  src/estimation/redundant.cpp
  src/estimation/shrinkage.cpp
  src/estimation/spread.cpp
  src/estimation/stream.cpp
  src/estimation/sums.cpp
  src/file/encoding.cpp
  src/file/envelope.cpp
  src/file/file.cpp
  src/file/labels.cpp
  src/file/passes.cpp
  src/file/payload.cpp
  src/file/saved_moments.cpp
  src/file/sections.cpp
  src/kernels/dispatch.cpp
  src/model/baseline.cpp
  src/model/costs.cpp
  src/model/densities.cpp
  src/model/distance_law.cpp
  src/model/encode.cpp
  src/model/encoded_models.cpp
  src/model/encoder.cpp
  src/model/encoding_rounding.cpp
  src/model/fisher.cpp
  src/model/fitted_laws.cpp
  src/model/grouping.cpp
  src/model/levels.cpp
  src/model/marginals.cpp
  src/model/method_rounding.cpp
  src/model/mixture.cpp
  src/model/parameters.cpp
  src/model/policy.cpp
  src/model/precisions.cpp
  src/model/recipe.cpp
  src/model/screen.cpp
  src/model/size.cpp
  src/model/state.cpp
  src/model/whitening.cpp
  src/platform/cpu_limits.cpp
  src/platform/disk.cpp
  src/platform/files.cpp
  src/platform/machine.cpp
  src/platform/team.cpp
  src/scoring/answer.cpp
  src/scoring/batch.cpp
  src/scoring/budgets.cpp
  src/scoring/explain.cpp
  src/scoring/far_row.cpp
  src/scoring/gap_filler.cpp
  src/scoring/plan.cpp
  src/scoring/raw_rows.cpp
  src/scoring/raw_scores.cpp
  src/scoring/row_inputs.cpp
  src/scoring/row_scorer.cpp
  src/scoring/row_scores.cpp
  src/scoring/shortcut/judge.cpp
  src/scoring/shortcut/screener.cpp
  src/scoring/shortcut/shortcut.cpp
  src/scoring/tile_scorer.cpp
  src/support/checks.cpp
  src/support/label.cpp
  src/support/label_column.cpp
  src/support/parallel.cpp
  src/support/rows.cpp
  src/support/scratch.cpp
  src/support/text.cpp
  src/training/adjustment.cpp
  src/training/block_pass.cpp
  src/training/calibration.cpp
  src/training/category_maps.cpp
  src/training/column_moments.cpp
  src/training/decision_pass.cpp
  src/training/descent.cpp
  src/training/em.cpp
  src/training/em_pass.cpp
  src/training/encoding_folds.cpp
  src/training/k_means.cpp
  src/training/knots.cpp
  src/training/learn_encoding.cpp
  src/training/leave_one_out.cpp
  src/training/level_evidence.cpp
  src/training/number_maps.cpp
  src/training/pass_block.cpp
  src/training/question.cpp
  src/training/refinement.cpp
  src/training/refits.cpp
  src/training/survey.cpp
  src/training/table_fit.cpp
  src/training/training_set.cpp)
add_library(fastbayes::fastbayes ALIAS fastbayes)

target_compile_features(fastbayes PUBLIC cxx_std_17)
target_include_directories(fastbayes
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src internal)
set_target_properties(fastbayes PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  POSITION_INDEPENDENT_CODE ON
  INTERPROCEDURAL_OPTIMIZATION OFF
  # Only source compatibility is promised.
  SOVERSION ${PROJECT_VERSION})

# A unity build leaves out the files that have flags of their own, and this one for windows.h's macros.
set_source_files_properties(src/platform/files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These come after a parent's flags, and so undo its -ffast-math, under which NaN goes unnoticed.
target_compile_options(fastbayes PRIVATE -fno-fast-math -fno-math-errno -ffp-contract=off -fno-lto)
# A quantity that some step does not handle must not compile.
target_compile_options(fastbayes PRIVATE -Werror=switch)

# Eigen is renamed, so that it cannot clash with an application's own in a static link.
target_include_directories(fastbayes SYSTEM PRIVATE ${FASTBAYES_EIGEN_INCLUDE_DIRS})
set_source_files_properties(src/support/linalg.cpp PROPERTIES
  # By default each of Eigen's temporaries may take 128 KiB of stack, which is all that some have.
  COMPILE_DEFINITIONS
    "Eigen=fastbayes_eigen;EIGEN_DONT_PARALLELIZE;EIGEN_MPL2_ONLY;EIGEN_STACK_ALLOCATION_LIMIT=8192"
  # Eigen vectorises by hand, so -O3 would only lengthen the build.
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

function(fastbayes_add_kernels name)
  target_sources(fastbayes PRIVATE src/kernels/${name}.cpp)
  set_source_files_properties(src/kernels/${name}.cpp PROPERTIES
    COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-ffp-contract=fast;-fno-exceptions;-Wno-psabi;${ARGN}")
endfunction()

fastbayes_add_kernels(baseline)
check_cxx_symbol_exists(__x86_64__ cstddef FASTBAYES_TARGET_IS_X86)
if(FASTBAYES_TARGET_IS_X86)
  set(avx_flags -mavx2 -mfma)
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows, GCC spills wide vectors with aligned moves to a stack that it does not align.
    list(APPEND avx_flags -Wa,-muse-unaligned-vector-move)
  endif()
  fastbayes_add_kernels(avx2 ${avx_flags})
  # GCC 12 warns of the undefined vectors in its own intrinsics.
  fastbayes_add_kernels(avx512 ${avx_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl
    -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_compile_definitions(fastbayes PRIVATE FASTBAYES_X86)
endif()
if(FASTBAYES_TESTS)
  fastbayes_add_kernels(portable512)
  target_compile_definitions(fastbayes PRIVATE FASTBAYES_PORTABLE512)
endif()

find_package(Threads REQUIRED)
target_link_libraries(fastbayes PRIVATE Threads::Threads)

if(FASTBAYES_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(fastbayes PRIVATE OpenMP::OpenMP_CXX)
  else()
    message(WARNING "OpenMP was not found, so fastbayes will run on one thread.")
  endif()
endif()

if(FASTBAYES_C)
  include(cmake/c_interface.cmake)
endif()
