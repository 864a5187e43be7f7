add_executable(tenscale_fuzz resize_fuzz.cpp operators_fuzz.cpp)
target_link_libraries(tenscale_fuzz PRIVATE tenscale::tenscale)
target_link_options(tenscale_fuzz PRIVATE -fsanitize=fuzzer)
