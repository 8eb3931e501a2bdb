# A project of its own. With Isobar installed and a grid running:
#   cmake -S examples -B build-examples && cmake --build build-examples
#   isobar survey && ctest --test-dir build-examples
cmake_minimum_required(VERSION 3.25)
project(isobar_examples CXX)

find_package(isobar REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)  # For the crawler.
enable_testing()

function(example name library)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${library} ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

example(ping_pong isobar::runtime)
example(linda isobar::runtime)
example(stencil isobar::runtime)
example(crawler isobar::runtime PkgConfig::httplib)
example(replica isobar::isobar)
