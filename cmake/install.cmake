# What `cmake --install` installs, and how `cpack` packs it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/takt)

install(DIRECTORY include/takt TYPE INCLUDE)
install(TARGETS takt EXPORT takt-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT takt-targets NAMESPACE takt:: DESTINATION ${package_directory})

# Each is exported by itself, so that the rest stay usable on a machine that lacks its library.
include(cmake/components.cmake)
set(debian_packages "libboost1.81-dev | libboost-dev (>= 1.81)")
foreach(name IN LISTS takt_components)
  if(TARGET takt_${name})
    install(TARGETS takt_${name} EXPORT takt-${name}-targets)
    install(EXPORT takt-${name}-targets NAMESPACE takt:: DESTINATION ${package_directory})
    list(APPEND debian_packages ${takt_${name}_debian})
  endif()
endforeach()

# A project that asks for 0.1 must go on finding a later 0.x. It can name a range to rule that out.
write_basic_package_version_file(takt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/boost.cmake cmake/boost_queries.cmake cmake/components.cmake
  cmake/Findcctz.cmake cmake/takt-config.cmake ${PROJECT_BINARY_DIR}/takt-config-version.cmake
  DESTINATION ${package_directory})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The takt maintainers")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_NAME libtakt-dev)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Headers, libraries and the CMake package of takt.")
  list(JOIN debian_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  include(CPack)
endif()
