# The pages, which both programs carry, and isobar-web, which is apart and dynamically linked so
# that the agent carries no HTTP server.
find_program(ESBUILD esbuild REQUIRED)
find_library(HTTPLIB_LIBRARY cpp-httplib REQUIRED)
find_library(SHARED_SSL_LIBRARY ssl REQUIRED)
find_library(SHARED_CRYPTO_LIBRARY crypto REQUIRED)

set(bundle ${PROJECT_BINARY_DIR}/generated/web)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/src/*)
add_custom_command(OUTPUT ${bundle}/bundle.inc
  COMMAND ${ESBUILD} ${PROJECT_SOURCE_DIR}/web/src/main.ts ${PROJECT_SOURCE_DIR}/web/src/style.css
          --bundle --minify --target=es2020 --log-level=warning --outdir=${bundle}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${bundle} -P ${CMAKE_CURRENT_LIST_DIR}/embed_bundle.cmake
  DEPENDS ${page_sources} ${CMAKE_CURRENT_LIST_DIR}/embed_bundle.cmake)
add_custom_target(isobar_bundle DEPENDS ${bundle}/bundle.inc)

isobar_folder(pages USES base)
add_dependencies(isobar_pages isobar_bundle)
target_include_directories(isobar_pages SYSTEM PRIVATE ${bundle})
target_link_libraries(isobar_cli PUBLIC isobar_pages)

# It takes only the layout of a home from the client, and so the HTTP library's OpenSSL is its only one.
isobar_folder(portal FILES client/home.cpp USES execution front pages
              LIBRARIES ${HTTPLIB_LIBRARY} ${SHARED_SSL_LIBRARY} ${SHARED_CRYPTO_LIBRARY})
# As Debian builds the library.
target_compile_options(isobar_portal PRIVATE -DCPPHTTPLIB_OPENSSL_SUPPORT -DCPPHTTPLIB_ZLIB_SUPPORT
                       -DCPPHTTPLIB_BROTLI_SUPPORT)
add_executable(isobar-web portal/main.cpp)
target_link_libraries(isobar-web PRIVATE isobar_portal)
