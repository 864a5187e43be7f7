find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(FATAL_ERROR
    "The tests need GoogleTest (`apt install libgtest-dev`). Or pass -DTENSCALE_TESTS=OFF.")
endif()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenscale_tests ${test_sources})
target_include_directories(tenscale_tests PRIVATE .)
target_link_libraries(tenscale_tests PRIVATE tenscale_internal GTest::gtest_main)
# Optimising the tests would cost more time than it saves.
target_compile_options(tenscale_tests PRIVATE -Og)
target_precompile_headers(tenscale_tests PRIVATE <gtest/gtest.h> <random> <thread>)
if(TENSCALE_WITH_CUDA)
  target_compile_definitions(tenscale_tests PRIVATE TENSCALE_WITH_CUDA)
endif()

set(TENSCALE_ONEDNN ON CACHE BOOL "Compare with oneDNN if it is installed")
find_library(ONEDNN_LIBRARY dnnl)
find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
if(TENSCALE_ONEDNN AND ONEDNN_LIBRARY AND ONEDNN_INCLUDE_DIR)
  target_compile_definitions(tenscale_tests PRIVATE TENSCALE_WITH_ONEDNN)
  target_include_directories(tenscale_tests SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
  target_link_libraries(tenscale_tests PRIVATE ${ONEDNN_LIBRARY})
endif()

include(GoogleTest)
gtest_discover_tests(tenscale_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
