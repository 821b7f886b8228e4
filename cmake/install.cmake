# What `cmake --install` installs, and how `cpack` packs it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/takt)

install(DIRECTORY include/takt TYPE INCLUDE)
install(TARGETS takt EXPORT takt-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT takt-targets NAMESPACE takt:: DESTINATION ${package_directory})

# Exported apart from the core, which must stay usable on a machine without cctz.
if(TARGET takt_calendar)
  install(TARGETS takt_calendar EXPORT takt-calendar-targets)
  install(EXPORT takt-calendar-targets NAMESPACE takt:: DESTINATION ${package_directory})
  install(FILES cmake/Findcctz.cmake DESTINATION ${package_directory})
endif()

# Before 1.0, a minor release may break the API.
write_basic_package_version_file(takt-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/boost.cmake cmake/takt-config.cmake
  ${PROJECT_BINARY_DIR}/takt-config-version.cmake DESTINATION ${package_directory})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The takt maintainers")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_NAME libtakt-dev)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Headers, libraries and the CMake package of takt.")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost1.81-dev | libboost-dev (>= 1.81)")
  if(TARGET takt_calendar)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libcctz-dev, tzdata")
  endif()
  include(CPack)
endif()
