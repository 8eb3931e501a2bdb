# What is installed, and the packages. The components are `portable` (the static program and its
# manual), `siblings`, and `service`, which only the .deb has. No package has the libraries.
set(manual ${PROJECT_BINARY_DIR}/man1)
add_custom_command(OUTPUT ${manual}/isobar.1
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:isobar> -DFOLDER=${manual}
          -P ${CMAKE_CURRENT_LIST_DIR}/write_manual.cmake
  DEPENDS isobar isobar-sim isobar-web ${CMAKE_CURRENT_LIST_DIR}/write_manual.cmake)
add_custom_target(manual ALL DEPENDS ${manual}/isobar.1)

install(TARGETS isobar COMPONENT portable)
install(TARGETS isobar-sim isobar-web COMPONENT siblings)
install(FILES README.md LICENSE TYPE DOC COMPONENT portable)
install(DIRECTORY docs examples TYPE DOC COMPONENT portable)
install(DIRECTORY ${manual} TYPE MAN COMPONENT portable)
install(FILES packaging/completion.bash RENAME isobar COMPONENT portable
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completion.zsh RENAME _isobar COMPONENT portable
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES packaging/isobar.service DESTINATION /lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)
install(FILES packaging/default RENAME isobar DESTINATION /etc/default
        PERMISSIONS OWNER_READ OWNER_WRITE COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_contents.cmake)
set(CPACK_PACKAGE_FILE_NAME isobar-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Isobar project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "turns the machines that you can reach into one grid")
set(CPACK_PACKAGE_DESCRIPTION "It measures and maps the network between them, predicts transfers,
copies data, and runs work where it should finish first.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client, iproute2, nftables, iperf3")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
