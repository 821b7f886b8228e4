# Libraries and headers come only from the CMAKE_FIND_ROOT_PATH that the caller gives, never from
# the host. Packages may, so that Boost_ROOT works: takt uses only Boost's headers.

set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
