# Decides TENSCALE_WITH_CUDA, and enables the language.
set(TENSCALE_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if there is an nvcc")
set(TENSCALE_WITH_CUDA ${TENSCALE_CUDA})
if(TENSCALE_NATIVE AND TENSCALE_CUDA STREQUAL "AUTO")
  execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE lacks_card OUTPUT_QUIET ERROR_QUIET)
endif()
if(lacks_card)
  set(TENSCALE_WITH_CUDA OFF)
elseif(TENSCALE_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  set(TENSCALE_WITH_CUDA OFF)
  if(CMAKE_CUDA_COMPILER)
    set(TENSCALE_WITH_CUDA ON)
  else()
    message(WARNING
      "tenscale is being built WITHOUT CUDA, because no nvcc was found. It will refuse arrays on a "
      "GPU. Put nvcc on the PATH, or pass -DTENSCALE_CUDA=OFF if that is what you want.")
  endif()
endif()
message(STATUS "tenscale: CUDA back end ${TENSCALE_WITH_CUDA}")

if(TENSCALE_WITH_CUDA)
  if(TENSCALE_NATIVE)
    set(CMAKE_CUDA_ARCHITECTURES native)
  elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Ampere, Ada and Hopper. For Turing and for later cards the driver compiles
    # the portable code when it is first used. The wheel has more; see scripts/build_wheel.sh.
    set(CMAKE_CUDA_ARCHITECTURES "75-virtual;80-real;90")
  endif()
  enable_language(CUDA)
  # CMake 3.25.1, which Debian 12 has, does not know that nvcc takes C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  find_package(CUDAToolkit 12 REQUIRED)
endif()
