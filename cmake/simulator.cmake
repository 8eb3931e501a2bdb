# isobar-sim is apart and dynamically linked, so that the agent does not carry SimGrid.
find_library(SIMGRID_LIBRARY simgrid REQUIRED)
find_library(PUGIXML_LIBRARY pugixml REQUIRED)

isobar_folder(sim USES front placement LIBRARIES ${SIMGRID_LIBRARY} ${PUGIXML_LIBRARY})
add_executable(isobar-sim sim/main.cpp)
target_link_libraries(isobar-sim PRIVATE isobar_sim)

# The two programs as libraries, which isobar_add_policy() links with a user's file.
isobar_folder(main FILES cli/main.cpp USES cli)
isobar_folder(sim_main FILES sim/main.cpp USES sim)
