# system/test_runtime.py runs these on a real grid.
file(GLOB scenarios CONFIGURE_DEPENDS *.cpp)
add_executable(runtime_scenarios ${scenarios})
target_include_directories(runtime_scenarios PRIVATE ..)
target_link_libraries(runtime_scenarios PRIVATE GTest::gmock)

# The release build runs them under ThreadSanitizer. Only the runtime, where threads meet, is
# compiled again for it. What lies below takes part through its locks.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  file(GLOB runtime CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/*.cpp)
  target_sources(runtime_scenarios PRIVATE ${runtime})
  target_compile_options(runtime_scenarios PRIVATE -fsanitize=thread -O0 -g1 -U_FORTIFY_SOURCE)
  target_link_options(runtime_scenarios PRIVATE -fsanitize=thread)
  set_target_properties(runtime_scenarios PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
  target_link_libraries(runtime_scenarios PRIVATE isobar_library ucx::ucp ucx::ucs)
else()
  target_link_libraries(runtime_scenarios PRIVATE isobar_runtime)
endif()
