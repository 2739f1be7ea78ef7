# Compiles program_desc.proto into plc_program. The output counts as a system header, so neither
# compiler warnings nor clang-tidy apply to it.

set(proto_folder ${PROJECT_SOURCE_DIR}/framework/program)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/program_desc.pb.cc ${generated}/program_desc.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${proto_folder} program_desc.proto
  DEPENDS ${proto_folder}/program_desc.proto)
target_sources(plc_program PRIVATE ${generated}/program_desc.pb.cc ${generated}/program_desc.pb.h)
target_include_directories(plc_program SYSTEM PRIVATE ${generated})
