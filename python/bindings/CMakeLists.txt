find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
# With its back end in a package of its own, nanobind makes one module for every Python.
nanobind_add_module(_core BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS ${binding_sources})
target_compile_definitions(_core PRIVATE TENSCALE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE tenscale_internal)
# The module's CUDA runtime must not be confused with a framework's.
target_link_options(_core PRIVATE "LINKER:--exclude-libs,ALL")
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core DESTINATION tenscale)
