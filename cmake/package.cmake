# The installed CMake package: isobar::isobar and isobar::runtime for applications, and each folder
# under its own name, such as isobar::agent and isobar::sim, for those who write their own policies.
include(CMakePackageConfigHelpers)

set(exported)
function(export_with_needs target)
  if(NOT target MATCHES "^isobar_" OR NOT TARGET ${target} OR target IN_LIST exported)
    return()
  endif()
  list(APPEND exported ${target})
  string(REPLACE isobar_ "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(needs ${target} LINK_LIBRARIES)
  foreach(need IN LISTS needs)
    export_with_needs(${need})
  endforeach()
  return(PROPAGATE exported)
endfunction()
foreach(root library runtime cli main sim sim_main)
  export_with_needs(isobar_${root})
endforeach()

# What the headers of those folders need. Applications see only include/isobar/*.h and two of base.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/isobar)
target_include_directories(isobar_base INTERFACE $<INSTALL_INTERFACE:${headers}>)
target_compile_definitions(isobar_base INTERFACE
    "$<INSTALL_INTERFACE:FMT_HEADER_ONLY;ASIO_NO_DEPRECATED;ASIO_HAS_CO_AWAIT;ASIO_HAS_STD_COROUTINE>")
target_compile_features(isobar_base INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
target_link_options(isobar_base INTERFACE $<INSTALL_INTERFACE:LINKER:--gc-sections>)
if(ISOBAR_SANITIZE)
  target_link_options(isobar_base INTERFACE $<INSTALL_INTERFACE:-fsanitize=address$<COMMA>undefined>)
endif()

set_target_properties(isobar_library PROPERTIES OUTPUT_NAME isobar)
set_target_properties(isobar_runtime PROPERTIES OUTPUT_NAME isobar-runtime EXPORT_NAME messaging)
set(fronts isobar_library isobar_runtime)
set(parts ${exported})
list(REMOVE_ITEM parts ${fronts})
install(TARGETS ${fronts} EXPORT isobar)
install(TARGETS ${parts} EXPORT isobar DESTINATION ${CMAKE_INSTALL_LIBDIR}/isobar)
install(DIRECTORY include/isobar TYPE INCLUDE)
install(DIRECTORY src/ ${PROJECT_BINARY_DIR}/generated/wire DESTINATION ${headers}
        FILES_MATCHING PATTERN *.h PATTERN library EXCLUDE PATTERN runtime EXCLUDE PATTERN portal EXCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/isobar)
install(EXPORT isobar NAMESPACE isobar:: FILE isobar-targets.cmake DESTINATION ${package})
write_basic_package_version_file(isobar-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/isobar-config.cmake ${PROJECT_BINARY_DIR}/isobar-config-version.cmake
        DESTINATION ${package})
install(DIRECTORY cmake/package DESTINATION ${package} OPTIONAL)
