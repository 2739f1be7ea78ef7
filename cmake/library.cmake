# libpaddle_lite_core.so, made of one object library for each folder. Tests link the objects.

include(${CMAKE_CURRENT_LIST_DIR}/protos.cmake)

# Compiles the sources of `folder` as `name`. Further arguments are libraries that it uses.
function(plc_folder name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cc)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  set(PLC_FOLDERS ${PLC_FOLDERS} ${name} PARENT_SCOPE)
endfunction()

plc_folder(plc_base framework/base Threads::Threads ${CMAKE_DL_LIBS})
plc_folder(plc_device framework/device)
plc_folder(plc_program framework/program protobuf::libprotobuf-lite ZLIB::ZLIB
           nlohmann_json::nlohmann_json)
plc_proto(plc_program framework/program program_desc)
plc_folder(plc_ir framework/ir)
plc_folder(plc_passes framework/passes)
plc_folder(plc_reader framework/reader ZLIB::ZLIB)
plc_folder(plc_sparse framework/sparse ZLIB::ZLIB)
plc_folder(plc_collective framework/collective)
plc_folder(plc_remote framework/remote protobuf::libprotobuf-lite)
plc_proto(plc_remote framework/remote protocol)
target_include_directories(plc_remote SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
plc_folder(plc_runtime framework/runtime)
plc_folder(plc_defs operators/defs)
plc_folder(plc_paddle operators/paddle)
plc_folder(plc_rewrites operators/rewrites)
plc_folder(plc_cpu operators/cpu hwy::hwy Eigen3::Eigen)
plc_folder(plc_host operators/host)
plc_folder(plc_server server plc_remote)
plc_folder(plc_api paddle_lite_core/src)

# Kernels never read errno or floating-point flags, and integers wrap around as they do in Paddle.
foreach(target plc_cpu plc_collective plc_server)
  target_compile_options(${target} PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math -fwrapv)
endforeach()
# A rule may wrap an absurd attribute around; shape rules then judge the result as any other number.
target_compile_options(plc_paddle PRIVATE -fwrapv)
# That leaves scalar, SSE4, AVX2 and AVX-512 code.
target_compile_definitions(plc_cpu PUBLIC HWY_DISABLED_TARGETS=HWY_SSSE3)
# Clang would get emulated vectors in place of scalars, and those treat NaN unlike the real ones.
file(GLOB vector_sources ${PROJECT_SOURCE_DIR}/operators/cpu/*_simd.cc)
set_source_files_properties(${vector_sources} PROPERTIES COMPILE_DEFINITIONS
                            $<$<CXX_COMPILER_ID:Clang>:HWY_BROKEN_EMU128=1>)

# What only builds or translates programs is optimised for size, which saves 40% of it.
set(for_size $<$<NOT:$<CONFIG:Debug>>:-Os>)
target_compile_options(plc_paddle PRIVATE ${for_size})
set(builders average dense_tables freeze graph_json mixed_precision net optimizer training)
list(TRANSFORM builders REPLACE ".+" "paddle_lite_core/src/\\0.cc")
set_source_files_properties(${builders} framework/program/pir_program.cc
                            framework/runtime/profile_summary.cc PROPERTIES
                            COMPILE_OPTIONS ${for_size})
# The linker keeps the first copy of an inline function, which should be a fast one.
list(REMOVE_ITEM PLC_FOLDERS plc_paddle)
list(APPEND PLC_FOLDERS plc_paddle)

# The headers' structs gain fields in any minor version, so each has its own SONAME and back ends.
set(PLC_SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(PLC_BACKEND_FOLDER paddle_lite_core-${PLC_SOVERSION})
set_property(SOURCE paddle_lite_core/src/backends.cc PROPERTY COMPILE_DEFINITIONS
             PLC_VERSION="${PROJECT_VERSION}" PLC_BACKEND_FOLDER="${PLC_BACKEND_FOLDER}")

add_library(paddle_lite_core SHARED)
set_target_properties(paddle_lite_core PROPERTIES SOVERSION ${PLC_SOVERSION})
add_library(paddle_lite_core::paddle_lite_core ALIAS paddle_lite_core)
target_link_libraries(paddle_lite_core PRIVATE ${PLC_FOLDERS})
target_include_directories(paddle_lite_core INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(paddle_lite_core INTERFACE cxx_std_20)
target_link_options(paddle_lite_core PRIVATE -Wl,--no-undefined
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
