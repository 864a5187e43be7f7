cmake_minimum_required(VERSION 3.25)
project(tenscale VERSION 0.2.0 LANGUAGES CXX)

option(TENSCALE_TESTS "Build the C++ tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(TENSCALE_PYTHON "Build the Python module" OFF)
option(TENSCALE_NATIVE "Build only for this machine's processor and card, which is quicker" OFF)
option(TENSCALE_FUZZ "Build the libFuzzer target, with Clang" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
include(cmake/Highway.cmake)
include(cmake/Cuda.cmake)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")

# The whole library with its private headers, for the shared library, the module and the tests.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp src/*.cu)
if(TENSCALE_WITH_CUDA)
  list(FILTER sources EXCLUDE REGEX "/src/cuda/absent.cpp$")
else()
  # The GPU's planner needs no CUDA, and is tested without it.
  file(GLOB planner CONFIGURE_DEPENDS src/cuda/resize/plan/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/cuda/")
  list(APPEND sources ${planner} src/cuda/absent.cpp)
endif()
add_library(tenscale_internal STATIC ${sources})
target_include_directories(tenscale_internal PUBLIC include src)
target_link_libraries(tenscale_internal PUBLIC hwy::hwy Threads::Threads)
set_source_files_properties(src/core/runtime.cpp PROPERTIES
  COMPILE_DEFINITIONS TENSCALE_VERSION="${PROJECT_VERSION}")
# The compiler vectorises these files' loops, which GCC does only if it may drop their branches.
set_source_files_properties(src/cpu/sample/grid.cpp src/cpu/sample/boxes.cpp PROPERTIES
  COMPILE_OPTIONS
  "-ftree-vectorize;-fno-trapping-math;-Wno-psabi;$<$<CXX_COMPILER_ID:GNU>:-fno-thread-jumps>")
# The other kernels are vectorised and unrolled by hand, so -O3 would only slow the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# A method's coordinates must round exactly as its library's do, so nothing is fused unasked.
target_compile_options(tenscale_internal PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-semantic-interposition>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false>")
if(TENSCALE_NATIVE)
  target_compile_options(tenscale_internal PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-march=native>")
  target_compile_definitions(tenscale_internal PRIVATE HWY_COMPILE_ONLY_STATIC)
endif()
if(TENSCALE_WITH_CUDA)
  target_link_libraries(tenscale_internal PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()

add_library(tenscale SHARED include/tenscale/tenscale.h)
add_library(tenscale::tenscale ALIAS tenscale)
target_link_libraries(tenscale PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,tenscale_internal>")
target_link_options(tenscale PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
target_compile_features(tenscale PUBLIC cxx_std_20)
target_include_directories(tenscale PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(tenscale PROPERTIES
  LINKER_LANGUAGE CXX SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH_USE_LINK_PATH ON)

if(TENSCALE_PYTHON)
  add_subdirectory(python/bindings)
else()
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenscale)
  # Before 1.0, a minor release may change the layout of the public structures.
  write_basic_package_version_file(tenscale-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(TARGETS tenscale EXPORT tenscale-targets)
  install(DIRECTORY include/tenscale TYPE INCLUDE)
  install(EXPORT tenscale-targets NAMESPACE tenscale:: DESTINATION ${package_dir})
  install(FILES cmake/tenscale-config.cmake ${PROJECT_BINARY_DIR}/tenscale-config-version.cmake
          DESTINATION ${package_dir})
endif()

if(TENSCALE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples)
endif()
if(TENSCALE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
