# Finds Boost, for takt's build and for its installed package. Leaves takt_boost_problem empty, or
# sets it to one message in place of CMake's page of search details.

find_package(Boost 1.81 CONFIG QUIET)

set(takt_boost_problem "")
if(NOT Boost_FOUND)
  set(takt_boost_problem "none was found")
  if(Boost_CONSIDERED_VERSIONS)
    list(GET Boost_CONSIDERED_VERSIONS 0 takt_boost_problem)
    string(PREPEND takt_boost_problem "the one found is ")
  endif()
  string(CONCAT takt_boost_problem "takt needs Boost 1.81 or later, and ${takt_boost_problem}. "
    "Install one (libboost1.81-dev on Debian 12), or set Boost_ROOT to its prefix.")
endif()
