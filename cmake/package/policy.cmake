# isobar_add_policy(NAME file...) builds `isobar` and `isobar-sim` with the gossip policies that
# those files register. Both go in the folder NAME of the current build folder.
function(isobar_add_policy name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE isobar::gossip)
  add_executable(${name}-agent)
  add_executable(${name}-sim)
  target_link_libraries(${name}-agent PRIVATE ${name} isobar::main)
  target_link_libraries(${name}-sim PRIVATE ${name} isobar::sim_main)
  set_target_properties(${name}-agent PROPERTIES OUTPUT_NAME isobar)
  set_target_properties(${name}-sim PROPERTIES OUTPUT_NAME isobar-sim)
  set_target_properties(${name}-agent ${name}-sim PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()
