# The extension paddle_lite_core._core, and what a wheel carries beside it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_hint})

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE paddle_lite_core)
set_source_files_properties(bindings/module.cc PROPERTIES
                            COMPILE_DEFINITIONS PLC_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)

# The core looks for its back ends in its own folder, so all of them go into the package.
get_property(backends GLOBAL PROPERTY PLC_BACKENDS)
install(TARGETS _core paddle_lite_core ${backends}
        LIBRARY DESTINATION paddle_lite_core COMPONENT python EXCLUDE_FROM_ALL)
