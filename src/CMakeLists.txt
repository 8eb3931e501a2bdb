# Two precompiled headers serve every folder: the standard library, and that with Asio.
set(common_headers <algorithm> <chrono> <filesystem> <functional> <map> <memory> <optional> <random>
    <ranges> <set> <span> <string> <unordered_map> <utility> <vector> <fmt/format.h>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(isobar_pch OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_precompile_headers(isobar_pch PRIVATE ${common_headers})
add_library(isobar_pch_asio OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_precompile_headers(isobar_pch_asio PRIVATE ${common_headers} transport/asio.h)

# isobar_folder(NAME [ASIO] [USES folder...] [LIBRARIES target...]) builds src/NAME.
function(isobar_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ASIO" "" "USES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND isobar_)
  add_library(isobar_${name} STATIC ${sources})
  target_include_directories(isobar_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(isobar_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
  if(arg_ASIO)
    target_precompile_headers(isobar_${name} REUSE_FROM isobar_pch_asio)
  else()
    target_precompile_headers(isobar_${name} REUSE_FROM isobar_pch)
  endif()
endfunction()

isobar_folder(base)

isobar_folder(access USES base)
isobar_folder(forecast USES base)
isobar_folder(network USES base forecast)

isobar_folder(directory USES base)
isobar_folder(gossip USES directory)
isobar_folder(leases USES network)
isobar_folder(mapper USES network)
isobar_folder(placement USES directory network)

isobar_folder(transport ASIO USES access os LIBRARIES OpenSSL::SSL)
isobar_folder(os USES base LIBRARIES Threads::Threads)
isobar_folder(execution USES os)
isobar_folder(formats USES directory mapper os LIBRARIES nlohmann_json::nlohmann_json)
isobar_folder(probes ASIO USES transport)
isobar_folder(sensors USES os)
isobar_folder(store USES forecast os LIBRARIES SQLite::SQLite3)
isobar_folder(wire ASIO USES gossip mapper transport proto)

isobar_folder(agent ASIO USES client execution leases placement probes sensors store wire)
isobar_folder(client ASIO USES placement wire)

isobar_folder(lab USES client execution)
isobar_folder(cli USES agent client formats lab LIBRARIES CLI11::CLI11)
set_property(SOURCE cli/grammar.cpp PROPERTY COMPILE_DEFINITIONS ISOBAR_VERSION="${PROJECT_VERSION}")

add_executable(isobar cli/main.cpp)
target_link_libraries(isobar PRIVATE isobar_cli)
if(ISOBAR_STATIC)
  target_link_options(isobar PRIVATE -static)
endif()
include(${PROJECT_SOURCE_DIR}/cmake/sensing.cmake)
