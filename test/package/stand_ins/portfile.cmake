# Stands in for a port of vcpkg's: installs the folder `files`, which a line before this one sets.
set(VCPKG_POLICY_EMPTY_PACKAGE enabled)
if(files)
  file(COPY "${files}/" DESTINATION "${CURRENT_PACKAGES_DIR}")
endif()
