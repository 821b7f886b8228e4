# Defines cctz::cctz, from cctz's own CMake package if there is one. Debian ships none.

include(FindPackageHandleStandardArgs)

find_package(cctz CONFIG QUIET)
if(TARGET cctz::cctz)
  set(cctz_FOUND TRUE)
  return()
endif()

find_path(cctz_INCLUDE_DIR cctz/time_zone.h)
find_library(cctz_LIBRARY cctz)
find_library(cctz_LIBRARY_DEBUG cctzd) # vcpkg's name for its debug build.
mark_as_advanced(cctz_INCLUDE_DIR cctz_LIBRARY cctz_LIBRARY_DEBUG)
find_package_handle_standard_args(cctz REQUIRED_VARS cctz_LIBRARY cctz_INCLUDE_DIR)

if(cctz_FOUND)
  add_library(cctz::cctz UNKNOWN IMPORTED)
  set_target_properties(cctz::cctz PROPERTIES
    IMPORTED_LOCATION "${cctz_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${cctz_INCLUDE_DIR}")
  if(cctz_LIBRARY_DEBUG)
    set_target_properties(cctz::cctz PROPERTIES IMPORTED_LOCATION_DEBUG "${cctz_LIBRARY_DEBUG}")
  endif()
endif()
