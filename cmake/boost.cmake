# Chooses the Boost, for takt's build and for its installed package. Sets takt_boost_targets and
# takt_boost_description, or sets takt_boost_problem to one message in place of CMake's page of
# search details.

cmake_policy(VERSION 3.22...3.27) # Or CMake warns that it ignores BOOST_ROOT.

include("${CMAKE_CURRENT_LIST_DIR}/boost_queries.cmake")

set(takt_boost_minimum 1.81)

# Those that takt's headers include.
set(takt_boost_libraries asio assert config intrusive smart_ptr system)

# The next two functions set `targets`, and `folder` and `version` if those can be told. They set
# `flaw` if the Boost will not do for a reason other than its age.

function(takt_boost_take_from_project modular)
  set(targets Boost::asio)
  if(TARGET Boost::headers)
    set(targets Boost::headers)
  endif()
  set(versioned_target ${targets})

  if(modular)
    list(TRANSFORM takt_boost_libraries PREPEND Boost:: OUTPUT_VARIABLE targets)
    set(versioned_target Boost::config)
    set(missing "")
    foreach(library IN LISTS takt_boost_libraries)
      if(NOT TARGET Boost::${library})
        list(APPEND missing ${library})
      endif()
    endforeach()
    if(missing)
      list(JOIN missing ", " missing)
      set(flaw "BOOST_INCLUDE_LIBRARIES leaves out ${missing}" PARENT_SCOPE)
    endif()
  endif()

  takt_boost_headers_of(${versioned_target} folder)
  takt_boost_read_version("${folder}" version)
  set(targets ${targets} PARENT_SCOPE)
  set(folder "${folder}" PARENT_SCOPE)
  set(version "${version}" PARENT_SCOPE)
endfunction()

# Looks only in the given prefixes, if there are any.
function(takt_boost_search)
  takt_boost_find_headers(folder ${ARGN})
  if(folder)
    takt_boost_read_version("${folder}" version)
  else()
    set(where "")
    if(ARGN)
      set(where PATHS ${ARGN} NO_DEFAULT_PATH)
      set(Boost_DIR "") # What an earlier run found would come before the prefixes.
      set(boost_headers_DIR "")
    endif()
    find_package(Boost ${takt_boost_minimum} CONFIG QUIET ${where})
    if(Boost_FOUND AND TARGET Boost::headers)
      set(version ${Boost_VERSION})
      takt_boost_headers_of(Boost::headers folder)
    else()
      set(flaw "none was found" PARENT_SCOPE)
      string(REGEX MATCH "[0-9.]+" version "${Boost_CONSIDERED_VERSIONS}")
    endif()
  endif()

  if(folder AND NOT EXISTS "${folder}/boost/asio.hpp")
    set(flaw "the one found has no Asio" PARENT_SCOPE)
  endif()
  set(targets Boost::headers PARENT_SCOPE)
  set(folder "${folder}" PARENT_SCOPE)
  set(version "${version}" PARENT_SCOPE)
endfunction()

function(takt_boost_choose)
  set(flaw "")
  set(vcpkg "${VCPKG_INSTALLED_DIR}/${VCPKG_TARGET_TRIPLET}")
  takt_boost_read_root()
  takt_boost_is_modular(modular)

  # One program cannot hold two versions of Boost, so the project's comes first.
  if(TARGET Boost::headers OR TARGET Boost::asio OR modular)
    takt_boost_take_from_project(${modular})
    set(advice "takt has to use the Boost that this project already has.")
    takt_boost_is_in_prefixes("${folder}" "${root}" agrees)
    if(root AND folder AND NOT agrees)
      message(WARNING "${advice} That is in ${folder}, although ${root_name} is ${root}.")
    endif()
  elseif(root)
    takt_boost_search(${root})
    set(advice "${root_name} is ${root}, so takt looked nowhere else.")
  elseif(VCPKG_TARGET_TRIPLET AND EXISTS "${vcpkg}/include/boost/asio.hpp")
    # Older ports of Boost have no CMake package, so a wider search would find the system's.
    takt_boost_search("${vcpkg}")
    set(advice "It is vcpkg's, so update that.")
  else()
    takt_boost_search()
    set(advice "Install one (libboost1.81-dev on Debian 12), or set Boost_ROOT to its prefix.")
  endif()

  if(version AND version VERSION_LESS takt_boost_minimum)
    set(flaw "the one found is ${version}")
  endif()
  if(flaw)
    set(takt_boost_problem "takt needs Boost ${takt_boost_minimum} or later, and ${flaw}. ${advice}"
      PARENT_SCOPE)
    return()
  endif()

  if(NOT TARGET Boost::headers AND NOT TARGET Boost::asio)
    add_library(Boost::headers INTERFACE IMPORTED)
    set_target_properties(Boost::headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  endif()
  set(takt_boost_problem "" PARENT_SCOPE)
  set(takt_boost_targets ${targets} PARENT_SCOPE)
  set(takt_boost_description "the Boost of ${targets}" PARENT_SCOPE)
  if(folder)
    set(takt_boost_description "Boost ${version} in ${folder}" PARENT_SCOPE)
  endif()
endfunction()

takt_boost_choose()
