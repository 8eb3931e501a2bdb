cmake_minimum_required(VERSION 3.25)
project(isobar VERSION 0.1.0 LANGUAGES CXX)

option(ISOBAR_STATIC "Link isobar as one fully static file" ON)
option(ISOBAR_STRIP "Leave symbols out of the static file, which `isobar up` copies to every host" ON)
option(ISOBAR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ISOBAR_TESTS "Build the tests and benchmarks" OFF)
option(ISOBAR_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(proto)
add_subdirectory(src)
include(cmake/package.cmake)
if(ISOBAR_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(cmake/distribution.cmake)
