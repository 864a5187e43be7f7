add_executable(example_cpu resize_cpu.cpp)
target_link_libraries(example_cpu PRIVATE tenscale::tenscale)
add_test(NAME Example.Cpu COMMAND example_cpu)
set_tests_properties(Example.Cpu PROPERTIES
  PASS_REGULAR_EXPRESSION "resized: 0 25 75 100 \ngradient: 2 2 \nunpooled: 0 0 0 100")

if(TENSCALE_WITH_CUDA)
  add_executable(example_cuda resize_cuda.cpp)
  target_link_libraries(example_cuda PRIVATE tenscale::tenscale CUDA::cudart_static)
  add_test(NAME Example.Gpu COMMAND example_cuda)
  set_tests_properties(Example.Gpu PROPERTIES
    PASS_REGULAR_EXPRESSION "resized: 0 25 75 100" SKIP_REGULAR_EXPRESSION "no GPU")
endif()
