include("${CMAKE_CURRENT_LIST_DIR}/tenscale-targets.cmake")
