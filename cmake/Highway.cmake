# Provides hwy::hwy: the system's Highway, or else a pinned release built here.
find_package(hwy 1.0.3 CONFIG QUIET)
if(hwy_FOUND)
  message(STATUS "tenscale: Highway ${hwy_VERSION} from ${hwy_DIR}")
  return()
endif()

# This commit is release 1.4.0. Unlike a tag, it cannot be moved.
set(TENSCALE_HIGHWAY_URL
    "https://github.com/google/highway/archive/2607d3b5b0113992fe84d3848859eae13b3b52c1.tar.gz"
    CACHE STRING "The Highway release to build if the system has none")
set(highway_archive "${CMAKE_CURRENT_BINARY_DIR}/highway.tar.gz")
if(NOT EXISTS "${highway_archive}")
  message(STATUS "tenscale: downloading ${TENSCALE_HIGHWAY_URL}")
  file(DOWNLOAD "${TENSCALE_HIGHWAY_URL}" "${highway_archive}.part" STATUS download_status
       INACTIVITY_TIMEOUT 30 TLS_VERIFY ON)
  list(POP_FRONT download_status download_error)
  if(download_error)
    message(FATAL_ERROR
      "tenscale needs Highway 1.0.3 or later. None is installed, and downloading it failed "
      "(${download_status}). Install it with `apt install libhwy-dev`, `dnf install highway-devel` "
      "or `conda install -c conda-forge libhwy`, and add its prefix to CMAKE_PREFIX_PATH if needed.")
  endif()
  file(RENAME "${highway_archive}.part" "${highway_archive}")
endif()

include(FetchContent)
foreach(part CONTRIB EXAMPLES INSTALL TESTS)
  set(HWY_ENABLE_${part} OFF CACHE BOOL "")
endforeach()
set(HWY_FORCE_STATIC_LIBS ON CACHE BOOL "")
FetchContent_Declare(highway URL "${highway_archive}" DOWNLOAD_EXTRACT_TIMESTAMP OFF SYSTEM)
FetchContent_MakeAvailable(highway)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
