# shellcheck shell=bash disable=SC2154
# The checks of which Boost takt uses. `run` sources this file.

needs_boost='takt needs Boost 1.81 or later'
no_system_packages=(-DCMAKE_FIND_ROOT_PATH="$work" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY)

# copy_boost FOLDER: makes FOLDER/boost, of links. A compiler may report where a link leads, so the
# two headers that the checks look for are real copies.
copy_boost() {
  [[ ! -d $1/boost ]] || return 0
  mkdir -p "$1/boost"
  local real
  real=$(folder_of boost/version.hpp)
  ln -s "$real"/* "$1/boost"
  cp --remove-destination "$real"/{config,version}.hpp "$1/boost"
}

# Makes old/include/boost, and a CMake package for it.
make_old_boost() {
  mkdir -p old/include/boost old/lib/cmake/Boost
  printf '#define BOOST_VERSION 107400\n#define BOOST_LIB_VERSION "1_74"\n' \
    >old/include/boost/version.hpp
  echo 'set(PACKAGE_VERSION 1.74.0)' >old/lib/cmake/Boost/BoostConfigVersion.cmake
  touch old/lib/cmake/Boost/BoostConfig.cmake
}

# both_ways FUNCTION: calls it for takt as a subproject and as an installed package, with a new
# build folder in `build` and the consumer's arguments in `way`.
both_ways() {
  install_core
  unset Boost_ROOT BOOST_ROOT
  local build=$1-subproject way=(-DSOURCE="$work/takt" "${core_only[@]}")
  "$1"
  build=$1-installed way=(-DCMAKE_PREFIX_PATH="$work/core" "${core_only[@]}")
  "$1"
}

# uses FOLDER CMAKE_ARG...: the consumer is built with FOLDER/boost, and CMake does not warn.
uses() {
  consume "$build" "${way[@]}" --no-warn-unused-cli "${@:2}" 2>&1 | tee said
  compiled_with "$build" boost/version.hpp "$work/$1"
  [[ $(<said) != *'CMake Warning'* ]]
}

# refuses TEXT CMAKE_ARG...
refuses() {
  refused "$needs_boost, and $1" cmake -S consumer -B "$build" "${way[@]}" "${@:2}"
}

# One build folder serves for all, so what an earlier run found must not stick.
follows_the_root() {
  cmake -S consumer -B "$build" "${way[@]}" -DBoost_ROOT="$work/package"
  BOOST_ROOT=$work/tree uses tree -DBoost_ROOT=
  BOOST_ROOT=$work/tree Boost_ROOT=$work/prefix uses prefix/include
  Boost_ROOT=$work/prefix uses windows/include/boost-1_81 -DBOOST_ROOT="$work/windows"
  uses tree -DBoost_ROOT="$work/tree"
  uses prefix/include -DBoost_ROOT="$work/package"
  refuses "none was found. Boost_ROOT is $work/nothing, so" -DBoost_ROOT="$work/nothing"
}

check_boost_root() {
  copy_boost prefix/include
  copy_boost tree
  copy_boost windows/include/boost-1_81
  # A root with a CMake package, whose headers are elsewhere.
  mkdir package
  printf '%s\n' 'set(PACKAGE_VERSION 1.81.0)' 'set(PACKAGE_VERSION_COMPATIBLE TRUE)' \
    >package/BoostConfigVersion.cmake
  printf '%s\n' 'add_library(Boost::headers INTERFACE IMPORTED)' \
    "target_include_directories(Boost::headers INTERFACE $work/prefix/include)" \
    >package/BoostConfig.cmake
  both_ways follows_the_root
}

refuses_the_root() {
  BOOST_ROOT=$work/nothing refuses "none was found. BOOST_ROOT in the environment is $work/nothing"
  refuses "the one found is 1.74.0. Boost_ROOT is $work/old" -DBoost_ROOT="$work/old"
  refuses "the one found is 1.74.0" -DBoost_ROOT="$work/old/lib/cmake/Boost"
  refuses 'the one found has no Asio' -DBoost_ROOT="$work/partial"
}

check_unusable_boost_root() {
  make_old_boost
  copy_boost partial
  rm partial/boost/asio.hpp
  both_ways refuses_the_root
}

parent() { echo "-DCMAKE_PROJECT_consumer_INCLUDE=$work/parents/$1.cmake"; }

follows_the_parent() {
  uses tree "$(parent find_boost)" -DHEADERS="$work/tree" -Wno-dev "${no_system_packages[@]}"
  uses prefix/include "$(parent only_asio)" -DHEADERS="$work/prefix/include" \
    -DBoost_ROOT="$work/prefix"

  cmake "$build" -DBoost_ROOT="$work/tree" 2>said
  [[ $(tr -s '\n ' ' ' <said) == *"in $work/prefix/include, although Boost_ROOT is"* ]]

  refuses 'the one found is 1.74.0. takt has to use the Boost that this project already has' \
    -DHEADERS="$work/old/include" -DBoost_ROOT=
}

check_parents_boost() {
  make_old_boost
  copy_boost prefix/include
  copy_boost tree
  both_ways follows_the_parent
}

# Prints the Boost libraries that the files in the given folders include.
boost_libraries() {
  grep -rhoE '^ *# *include <boost/[a-z_0-9]+' "$@" | sed 's,.*/,,; s/^version$/config/' | sort -u
}

# gets_headers_of BUILD_FOLDER OBJECT LIBRARY...: the object is compiled with each one's folder.
gets_headers_of() {
  local command library
  command=$(ninja -C "$1" -t commands -s "$2")
  for library in "${@:3}"; do
    [[ $command == *"/boost/$library/include"* ]]
  done
}

# shellcheck disable=SC2046
follows_a_modular_parent() {
  uses tree "$(parent modular)" -DHEADERS="$work/tree" \
    -DBOOST_INCLUDE_LIBRARIES="$(boost_libraries takt/include | paste -sd ';')"
  gets_headers_of "$build" CMakeFiles/consumer.dir/main.cpp.o $(boost_libraries takt/include)
  refuses 'BOOST_INCLUDE_LIBRARIES leaves out intrusive, smart_ptr.' \
    -DBOOST_INCLUDE_LIBRARIES='asio;assert;config;system'
}

# shellcheck disable=SC2046
check_modular_boost() {
  copy_boost tree
  both_ways follows_a_modular_parent

  local build=follows_a_modular_parent-subproject
  cmake $build -DBOOST_INCLUDE_LIBRARIES="$(boost_libraries takt/include | paste -sd ';')" >said
  grep 'calendar was left out, because BOOST_INCLUDE_LIBRARIES leaves out endian' said
  cmake $build -DTAKT_INSTALL=ON \
    -DBOOST_INCLUDE_LIBRARIES="$(boost_libraries takt/{include,src} | paste -sd ';')"
  gets_headers_of $build takt/src/CMakeFiles/takt_calendar.dir/Unity/unity_0_cxx.cxx.o \
    $(boost_libraries takt/{include,src})
}

refuses_the_only_boost() {
  refuses 'the one found is 1.74.0. Install one' "${no_system_packages[@]}" \
    -DCMAKE_PREFIX_PATH="$work/old;$work/core"
}

check_old_boost() {
  make_old_boost
  local header
  for header in takt blocking_queue delay_queue durable; do
    refused "$needs_boost" "${compiler[@]}" -Iold/include -Itakt/include -fsyntax-only -x c++ - \
      <<<"#include <takt/$header.hpp>"
  done
  both_ways refuses_the_only_boost
}
