# A project that has the Boost in HEADERS from CMake's FindBoost.
set(Boost_NO_BOOST_CMAKE ON)
set(Boost_INCLUDE_DIR ${HEADERS})
find_package(Boost MODULE REQUIRED)
