find_package(GTest REQUIRED)

# The list of op cases, for two tests and a benchmark.
set(op_case_sources core/op_cases.cc core/case_program.cc)
list(TRANSFORM op_case_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(plc_op_cases OBJECT ${op_case_sources})
target_include_directories(plc_op_cases PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(plc_op_cases PRIVATE -O0)

# Builds tests/cpp/<area>/*.cc as <area>_test. Further arguments are the libraries under test.
function(plc_test area)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cc)
  list(REMOVE_ITEM sources ${op_case_sources})
  if(NOT sources)
    return()
  endif()
  add_executable(${area}_test ${sources})
  target_link_libraries(${area}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_include_directories(${area}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${area}_test PRIVATE PLC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising test bodies only costs build time.
  target_compile_options(${area}_test PRIVATE -O0)
  # Beside the back ends, which a test that links the objects looks for next to itself.
  set_target_properties(${area}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_test(NAME ${area} COMMAND ${area}_test)
endfunction()

plc_test(reader ${PLC_FOLDERS})
plc_test(sparse ${PLC_FOLDERS})
plc_test(program plc_base plc_program)
plc_test(core ${PLC_FOLDERS} plc_op_cases)
if(TARGET paddle_lite_core_grpc)
  plc_test(server ${PLC_FOLDERS})
  add_dependencies(server_test paddle_lite_core_grpc)
  # ThreadSanitizer would see the copies and allocations of gRPC and its libraries, but not their locks.
  set_tests_properties(server PROPERTIES ENVIRONMENT TSAN_OPTIONS=ignore_noninstrumented_modules=1)
endif()
# Without PLC_CUDA_BACKEND, the same program tests the real GPUs.
if(TARGET paddle_lite_core_cuda_emulated)
  plc_test(gpu ${PLC_FOLDERS} plc_op_cases)
  add_dependencies(gpu_test paddle_lite_core_cuda_emulated)
  set_tests_properties(gpu PROPERTIES ENVIRONMENT
                       PLC_CUDA_BACKEND=$<TARGET_FILE:paddle_lite_core_cuda_emulated>)
  plc_test(indexing plc_emulator plc_base)
endif()
# This one stands for a host that has its own glog and the full protobuf.
find_library(PLC_GLOG glog REQUIRED)
plc_test(api paddle_lite_core ${PLC_GLOG} protobuf::libprotobuf)

# benchmarks/footprint.py builds its own copy, on an installation. This one is for the linter.
add_executable(first_prediction ${PROJECT_SOURCE_DIR}/benchmarks/first_prediction/ours.cc)
target_link_libraries(first_prediction PRIVATE paddle_lite_core)
target_compile_options(first_prediction PRIVATE -O0)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(op_benchmark ${PROJECT_SOURCE_DIR}/benchmarks/op_benchmark.cc)
  target_link_libraries(op_benchmark PRIVATE ${PLC_FOLDERS} plc_op_cases benchmark::benchmark)
  target_compile_options(op_benchmark PRIVATE -O0)
  set_target_properties(op_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

# For tests/python/test_step_costs.py to preload.
add_library(plc_count_allocations MODULE ${PROJECT_SOURCE_DIR}/tests/allocations/count_allocations.cc)
target_include_directories(plc_count_allocations PRIVATE ${PROJECT_SOURCE_DIR})
