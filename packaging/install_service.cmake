# Runs at install time, when the prefix is known. A configuration that exists is left alone.
set(etc "${CMAKE_INSTALL_PREFIX}/etc")
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
  set(etc /etc)
endif()

if(NOT EXISTS "$ENV{DESTDIR}${etc}/egret/egret.yaml")
  file(INSTALL "${sources}/egret.yaml" DESTINATION "${etc}/egret")
endif()
file(INSTALL "${sources}/logrotate" DESTINATION "${etc}/logrotate.d" RENAME egret)

foreach(name egret.service egret-console.service)
  file(READ "${sources}/${name}" unit)
  string(REPLACE "/usr/bin/egret" "${CMAKE_INSTALL_PREFIX}/bin/egret" unit "${unit}")
  string(REPLACE "/etc/egret/" "${etc}/egret/" unit "${unit}")
  file(WRITE "${scratch}/${name}" "${unit}")
  file(INSTALL "${scratch}/${name}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/systemd/system")
endforeach()
