# Runs at install time, when the prefix is known. A configuration that exists is left alone.
set(etc "${CMAKE_INSTALL_PREFIX}/etc")
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
  set(etc /etc)
endif()

if(NOT EXISTS "$ENV{DESTDIR}${etc}/egret/egret.yaml")
  file(INSTALL "${sources}/egret.yaml" DESTINATION "${etc}/egret")
endif()
file(INSTALL "${sources}/logrotate" DESTINATION "${etc}/logrotate.d" RENAME egret)

file(READ "${sources}/egret.service" unit)
string(REPLACE "/usr/bin/egret -c /etc" "${CMAKE_INSTALL_PREFIX}/bin/egret -c ${etc}" unit "${unit}")
file(WRITE "${scratch}/egret.service" "${unit}")
file(INSTALL "${scratch}/egret.service" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/systemd/system")
