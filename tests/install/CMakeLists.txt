# A separate project that uses tenscale: from TENSCALE_SOURCE if that is set, or else as installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(TENSCALE_SOURCE)
  add_subdirectory(${TENSCALE_SOURCE} tenscale)
else()
  find_package(tenscale 0.2 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE tenscale::tenscale)
