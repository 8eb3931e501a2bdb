# Generated code is included as "wire/NAME.pb.h".
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/wire)
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
set(sources)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  list(APPEND sources ${generated}/wire/${name}.pb.cc)
endforeach()
list(TRANSFORM sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc --cpp_out=${generated}/wire -I ${CMAKE_CURRENT_SOURCE_DIR} ${schemas}
  DEPENDS ${schemas})
add_custom_target(isobar_schemas DEPENDS ${headers})

add_library(isobar_proto STATIC ${sources})
set_target_properties(isobar_proto PROPERTIES UNITY_BUILD OFF)
add_dependencies(isobar_proto isobar_schemas)
target_include_directories(isobar_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(isobar_proto PUBLIC protobuf::libprotobuf-lite)
