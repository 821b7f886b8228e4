# Sets takt_version from <takt/version.hpp>, which has to work without CMake and so is the source.

set(takt_version_header "${CMAKE_CURRENT_LIST_DIR}/../include/takt/version.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${takt_version_header}")

file(STRINGS "${takt_version_header}" takt_version REGEX "^#define TAKT_VERSION_[A-Z]+ [0-9]+$")
list(TRANSFORM takt_version REPLACE "^.* " "")
list(JOIN takt_version . takt_version)
