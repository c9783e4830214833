# `cmake --install` and `cpack -G DEB`. The paths follow the prefix given at install time, so the
# package has its program under /usr and its configuration under /etc.
install(TARGETS egret DESTINATION bin)
install(PROGRAMS packaging/egret-drill DESTINATION bin)
install(FILES packaging/egret.bash DESTINATION share/bash-completion/completions RENAME egret)
install(FILES README.md CHANGELOG.md SECURITY.md CONTRIBUTING.md DESTINATION share/doc/egret)
install(FILES LICENSE DESTINATION share/doc/egret RENAME copyright)
install(DIRECTORY docs DESTINATION share/doc/egret)
install(DIRECTORY dashboards/siem dashboards/sigma DESTINATION share/egret USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(FILES pcaps/attack.pcap pcaps/https.pcap pcaps/https.keys
  dashboards/finding.schema.json dashboards/grafana.json
  dashboards/prometheus-alerts.yml DESTINATION share/egret)
install(FILES packaging/kubernetes.yaml packaging/kubernetes-tls-probes.yaml
  packaging/kubernetes-console.yaml DESTINATION share/egret)
install(DIRECTORY packaging/drop-ins DESTINATION share/egret)

file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/man)
add_custom_command(OUTPUT man/egret.1.gz DEPENDS packaging/egret.1
  COMMAND gzip -9nc ${CMAKE_SOURCE_DIR}/packaging/egret.1 > man/egret.1.gz)
add_custom_target(man_page ALL DEPENDS man/egret.1.gz)
install(FILES ${CMAKE_BINARY_DIR}/man/egret.1.gz DESTINATION share/man/man1)

install(CODE "set(sources \"${CMAKE_SOURCE_DIR}/packaging\")\nset(scratch \"${CMAKE_BINARY_DIR}\")")
install(SCRIPT packaging/install_service.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The egret authors")
set(CPACK_PACKAGE_DESCRIPTION "egret reports agents that reach cloud metadata or internal hosts, and finds
the bytes that they read there in what they send outside.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, logrotate, python3, openssl")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
include(CPack)
