# Builds the checkout that this port is in.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(SOURCE_PATH "${SOURCE_PATH}/../../.." ABSOLUTE)
if(NOT EXISTS "${SOURCE_PATH}/include/takt/version.hpp")
  message(FATAL_ERROR "This port works only inside takt's sources. Do not copy it: name their "
    "folder packaging/vcpkg as an overlay.")
endif()

vcpkg_check_features(OUT_FEATURE_OPTIONS components FEATURES
  calendar TAKT_CALENDAR
  durable TAKT_DURABLE
  postgres TAKT_POSTGRES
  sqlite TAKT_SQLITE)

if(FEATURES STREQUAL "core")
  set(VCPKG_BUILD_TYPE release) # Only headers.
endif()

vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}" OPTIONS
  ${components}
  -DTAKT_REQUIRE_COMPONENTS=ON
  -DTAKT_BUILD_EXAMPLES=OFF
  -DTAKT_BUILD_TESTS=OFF
  "-DBoost_ROOT=${CURRENT_INSTALLED_DIR}") # Not one that the environment names.
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/takt)
vcpkg_copy_pdbs()

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share")
if(FEATURES STREQUAL "core")
  file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/lib")
endif()

file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
# vcpkg insists on this file.
file(WRITE "${CURRENT_PACKAGES_DIR}/share/${PORT}/copyright" "takt has no licence file.\n")
