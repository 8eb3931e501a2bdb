# The libraries behind sensors and series files.
block(PROPAGATE HWLOC_LIBRARY CSV_LIBRARY)
  if(ISOBAR_STATIC)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  endif()
  find_library(HWLOC_LIBRARY hwloc REQUIRED)
  find_library(CSV_LIBRARY csv REQUIRED)
endblock()
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)

target_link_libraries(isobar_formats PUBLIC ${CSV_LIBRARY})
target_link_libraries(isobar_sensors PUBLIC isobar_directory isobar_execution isobar_forecast
                       ${HWLOC_LIBRARY})
if(ISOBAR_STATIC)
  target_compile_definitions(isobar_sensors PRIVATE ISOBAR_STATIC_HWLOC)
endif()

# The forecaster's inner loops are written to be vectorised.
target_compile_options(isobar_forecast PRIVATE
                       "$<IF:$<CONFIG:Release>,-O3;-fopenmp-simd;-fno-trapping-math,-Wno-unknown-pragmas>")
