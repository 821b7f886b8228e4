# shellcheck shell=bash disable=SC2154
# The checks of the vcpkg port and the Conan recipe. `run` sources this file.
# Nothing is downloaded: stand-ins hand each manager the system's libraries as packages of its own.

# provide_tool NAME: sets `tools` to a prefix with conda-forge's package of that name.
provide_tool() {
  tools=$builds/$1
  [[ ! -x $tools/bin/$1 ]] || return 0
  has micromamba || die "install $1, or micromamba to fetch it with"
  micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "$1"
}

# copy_library PACKAGE LIBRARY HEADERS...
copy_library() {
  mkdir -p "system/$1"/{include,lib}
  cp -L "$("$CXX" -print-file-name="lib$2.so")" "system/$1/lib"
  cp -RL "${@:3}" "system/$1/include"
}

# Makes system/NAME, with include/ and lib/, for each package that takt depends on.
copy_system_libraries() {
  [[ ! -d system ]] || return 0
  copy_boost system/boost/include
  copy_library cctz cctz "$(folder_of cctz/time_zone.h)"
  copy_library sqlite3 sqlite3 "$(folder_of sqlite3.h)/sqlite3.h"
  local libpq
  libpq=$(folder_of postgresql/libpq-fe.h || folder_of libpq-fe.h)
  copy_library libpq pq "$libpq"/{libpq-fe,pg_config*,postgres_ext}.h
}

# built_from BUILD_FOLDER PATTERN: takt was compiled with the manager's headers, not the system's.
built_from() {
  local header
  for header in boost/config.hpp cctz/time_zone.h sqlite3.h libpq-fe.h; do
    compiled_with "$1" $header "$2"
  done
}

# vcpkg

ports_boost_libraries() { grep -oP '"boost-\K[a-z0-9-]+' takt/packaging/vcpkg/takt/vcpkg.json; }

# With the system's Boost behind them, no build would notice that the port lacks a library.
check_port_names_each_boost_library() {
  diff <(boost_libraries takt/{include,src} | tr _ - | sort) <(ports_boost_libraries | sort)
}

# stand_in_port NAME [FOLDER]: a port that installs the folder's files, or nothing.
stand_in_port() {
  mkdir -p "ports/$1"
  echo "{\"name\": \"$1\", \"version\": \"1.81.0\"}" >"ports/$1/vcpkg.json"
  echo "set(files \"${2:+$work/$2}\")" | cat - stand_ins/portfile.cmake >"ports/$1/portfile.cmake"
}

# Makes a vcpkg root in which only the scripts are the real one's, so that it gets all the state.
prepare_vcpkg() {
  export VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_DISABLE_METRICS=1 VCPKG_BINARY_SOURCES=clear
  local program real_root=${VCPKG_ROOT-} port
  if has vcpkg && [[ -d $real_root/ports/vcpkg-cmake ]]; then
    program=$(command -v vcpkg)
  else
    provide_tool vcpkg
    program=$tools/bin/vcpkg real_root=$tools/share/vcpkg
  fi
  export HOME=$work/home VCPKG_ROOT=$work/vcpkg
  unset XDG_{CACHE,CONFIG}_HOME VCPKG_{DOWNLOADS,DEFAULT_BINARY_CACHE,OVERLAY_PORTS}
  rm -rf vcpkg/buildtrees # An earlier check's.
  [[ ! -d vcpkg ]] || return 0

  mkdir -p home vcpkg/ports
  touch vcpkg/.vcpkg-root
  ln -s "$program" vcpkg/vcpkg
  cp -R "$real_root"/{LICENSE.txt,scripts,triplets} vcpkg
  cp -R "$real_root"/ports/vcpkg-cmake{,-config} vcpkg/ports

  copy_system_libraries
  for port in $(ports_boost_libraries); do
    stand_in_port "boost-$port"
  done
  stand_in_port boost-asio system/boost
  for port in cctz sqlite3 libpq; do
    stand_in_port $port system/$port
  done
}

# vcpkg_project NAME FEATURES: a consumer with a manifest. Sets `arguments` to those that it needs.
vcpkg_project() {
  mkdir "$1-manifest"
  echo "{\"dependencies\": [{\"name\": \"takt\", \"features\": [$2]}]}" >"$1-manifest/vcpkg.json"
  arguments=(-DCMAKE_TOOLCHAIN_FILE="$work/vcpkg/scripts/buildsystems/vcpkg.cmake"
    -DVCPKG_MANIFEST_DIR="$work/$1-manifest" -DVCPKG_INSTALL_OPTIONS=--no-downloads
    -DVCPKG_OVERLAY_PORTS="$work/takt/packaging/vcpkg;$work/ports")
}

# passed_vcpkgs_checks FOLDER: vcpkg reports a faulty package, but installs it all the same.
passed_vcpkgs_checks() {
  [[ $(<"$1/vcpkg-manifest-install.log") == *'post-build validation'* ]]
  [[ $(<"$1/vcpkg-manifest-install.log") != *'post-build check problem'* ]]
}

check_vcpkg() {
  prepare_vcpkg
  unset Boost_ROOT BOOST_ROOT
  vcpkg_project vcpkg-core ''
  consume vcpkg-core "${arguments[@]}" "${core_only[@]}"
  passed_vcpkgs_checks vcpkg-core
  compiled_with vcpkg-core boost/version.hpp "$work/vcpkg-core/vcpkg_installed/*"
  [[ ! -s vcpkg-core/components.txt ]] # Although the system has their libraries.
  refused 'built without takt::calendar' cmake vcpkg-core -DWITH_CALENDAR=ON

  # As if cctz were broken. The port must also ignore the environment's Boost to get that far.
  vcpkg_project vcpkg-broken '"calendar"'
  mkdir triplets
  echo "set(VCPKG_CMAKE_CONFIGURE_OPTIONS $no_cctz)" |
    cat "vcpkg/triplets/$(basename vcpkg-core/vcpkg_installed/*-*).cmake" - >triplets/no-cctz.cmake
  local status=0
  BOOST_ROOT=$work/nothing cmake -S consumer -B vcpkg-broken "${arguments[@]}" "${core_only[@]}" \
    -DVCPKG_OVERLAY_TRIPLETS="$work/triplets" -DVCPKG_TARGET_TRIPLET=no-cctz || status=$?
  ((status != 0))
  grep 'takt::calendar cannot be built' vcpkg/buildtrees/takt/config-no-cctz*.log
}

check_vcpkg_features() {
  prepare_vcpkg
  unset Boost_ROOT BOOST_ROOT
  vcpkg_project vcpkg-all '"calendar", "sqlite", "postgres"'
  consume vcpkg-all "${arguments[@]}" -DCMAKE_BUILD_TYPE=Debug
  passed_vcpkgs_checks vcpkg-all
  [[ $(<vcpkg-all/components.txt) == 'calendar;durable;postgres;sqlite' ]]
  grep debug/lib/libtakt_durable vcpkg-all/build.ninja
  built_from vcpkg/buildtrees/takt/*-dbg "$work/vcpkg-all/vcpkg_installed/*"
  consume vcpkg-all -DCMAKE_BUILD_TYPE=Release
}

# Conan

prepare_conan() {
  conan=conan
  if [[ $(CONAN_HOME=$work/conan conan --version 2>&1) != 'Conan version 2'* ]]; then
    provide_tool conan
    conan=$tools/bin/conan
  fi
  export CONAN_HOME=$work/conan
  [[ ! -f conan/profiles/default ]] || return 0

  "$conan" profile detect
  copy_system_libraries
  local package
  for package in boost/1.81.0 cctz/2.3 sqlite3/3.40.1 libpq/15.4; do
    "$conan" export-pkg stand_ins --no-remote --name "${package%/*}" --version "${package#*/}" \
      --conf user.stand_in:folder="$work/system/${package%/*}"
  done
  "$conan" export takt/packaging/conan --no-remote
}

# conan_install FOLDER CONAN_ARG...: builds takt if need be, and sets `arguments` for a consumer.
conan_install() {
  # The recipe must ignore the environment's Boost.
  Boost_ROOT=$work/nothing "$conan" install --requires "takt/$(port_version)" --no-remote \
    --build missing --output-folder "$1" --generator CMakeDeps --generator CMakeToolchain \
    --settings compiler.cppstd=20 --settings build_type=Debug \
    --conf tools.cmake.cmaketoolchain:generator=Ninja "${@:2}"
  arguments=(-DCMAKE_TOOLCHAIN_FILE="$work/$1/conan_toolchain.cmake" -DCMAKE_BUILD_TYPE=Debug)
}

check_conan() {
  prepare_conan
  unset Boost_ROOT BOOST_ROOT
  conan_install conan-core
  consume conan-core "${arguments[@]}" "${core_only[@]}"
  compiled_with conan-core boost/version.hpp "$work/conan/*"
  [[ ! -s conan-core/components.txt ]] # Although the system has their libraries.

  conan_install conan-17 --settings compiler.cppstd=17 &>said || true
  grep 'lower than the required C++ standard (20)' said

  conan_install conan-broken --options 'takt/*:calendar=True' --conf \
    "tools.cmake.cmaketoolchain:extra_variables={'CMAKE_DISABLE_FIND_PACKAGE_cctz': 'ON'}" \
    &>said || true
  grep 'takt::calendar cannot be built' said
}

check_conan_options() {
  prepare_conan
  unset Boost_ROOT BOOST_ROOT
  local all=(--options='takt/*:'{calendar,sqlite,postgres}'=True')
  conan_install conan-all "${all[@]}"
  consume conan-all "${arguments[@]}"
  [[ $(<conan-all/components.txt) == 'calendar;durable;postgres;sqlite' ]]
  built_from "$(dirname "$(find conan/p/b -name libtakt_sqlite.a -path '*/src/*')")/.." \
    "$work/conan/*"

  consume conan-all "${core_only[@]}"
  [[ $(ninja -C conan-all -t commands consumer) != *takt_* ]] # takt::takt links no component.
}

check_conan_shared() {
  prepare_conan
  unset Boost_ROOT BOOST_ROOT
  conan_install conan-shared --options='takt/*:'{sqlite,postgres,shared}=True
  # shellcheck disable=SC1091
  source conan-shared/conanrun.sh
  consume conan-shared "${arguments[@]}" -DWITH_CALENDAR=OFF
  [[ $(<conan-shared/components.txt) == 'durable;postgres;sqlite' ]]
  grep libtakt_sqlite.so conan-shared/build.ninja
}
