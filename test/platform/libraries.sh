# shellcheck shell=bash disable=SC2154
# Fetches and builds takt's dependencies for other platforms, without changing the system's
# package sources or architectures. Source `dev` first.

# private_apt ARCHITECTURE ARG...: apt-get on lists of its own, as if nothing were installed. It
# reads the system's Debian mirrors, with their source packages.
private_apt() {
  local state=$builds/apt-$1
  local options=(-qq -o APT::Architecture="$1" -o APT::Architectures="$1"
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$state" -o Dir::State::status="$state/status"
    -o Dir::Cache="$state" -o Dir::Etc::SourceList="$state/sources.list"
    -o Dir::Etc::SourceParts=/dev/null)
  if [[ ! -f $state/updated ]]; then
    update_package_lists
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u |
      sed 's/.*/deb &\ndeb-src &/' >"$state/sources.list"
    [[ -s $state/sources.list ]] || die "this cell needs Debian's package sources"
    apt-get "${options[@]}" update --error-on=any
    touch "$state/updated"
  fi
  apt-get "${options[@]}" "${@:2}"
}

# provide_sysroot ARCHITECTURE PACKAGE...: sets `sysroot` to a folder with them and all they need.
provide_sysroot() {
  sysroot=$builds/sysroot-$1
  [[ ! -d $sysroot ]] || return 0
  say "unpacking ${*:2} for $1 in $sysroot"
  private_apt "$1" install --yes --download-only --no-install-recommends "${@:2}" >/dev/null
  local package
  for package in "$builds/apt-$1"/archives/*.deb; do
    # The cross compiler has its own C and C++ headers, which do not mix with these.
    [[ ${package##*/} =~ ^(libc6|linux-libc|libstdc\+\+-[0-9]+|libgcc-[0-9]+)-dev_ ]] ||
      dpkg-deb --extract "$package" "$sysroot.partial"
  done
  mv "$sysroot.partial" "$sysroot"
}

# provide_source PACKAGE: sets `source` to a folder with the upstream source of a Debian package.
provide_source() {
  source=$builds/source-$1
  [[ ! -d $source ]] || return 0
  say "unpacking the source of $1 in $source"
  mkdir -p "$source.partial"
  (cd "$source.partial" && private_apt "$(dpkg --print-architecture)" source --tar-only "$1" &&
    mkdir -p tree && tar -x -f ./*.orig.tar.* -C tree --strip-components=1)
  mv "$source.partial/tree" "$source"
  rm -r "$source.partial"
}

# provide_conda NAME PACKAGE...: sets `conda` to a prefix with those packages of conda-forge.
provide_conda() {
  conda=$builds/$1
  [[ ! -f $conda/complete ]] || return 0
  has micromamba || die "this cell needs micromamba, to install ${*:2}"
  say "installing conda-forge's ${*:2} in $conda"
  micromamba create --yes --quiet --prefix "$conda" --override-channels --channel conda-forge "${@:2}"
  touch "$conda/complete"
}

# provide_cctz PREFIX CMAKE_ARG...: builds it, since Debian's build is only for GCC's library.
provide_cctz() {
  [[ ! -f $1/lib/libcctz.a ]] || return 0
  provide_source cctz
  say "building cctz in $1"
  cmake -S "$source" -B "$1/cctz-build" -G Ninja --log-level=ERROR -Wno-deprecated \
    --no-warn-unused-cli -DCMAKE_INSTALL_PREFIX="$1" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_{TESTING,TOOLS,EXAMPLES}=OFF "${@:2}" >/dev/null
  folder=$1/cctz-build build --target install >/dev/null
}

# provide_windows_sqlite PREFIX
provide_windows_sqlite() {
  [[ ! -f $1/lib/libsqlite3.a ]] || return 0
  want tcl has tclsh # It writes SQLite's one source file.
  want make has make
  install_missing
  provide_source sqlite3
  say "building SQLite in $1"
  mkdir -p "$1"/{include,lib,sqlite-build}
  (
    cd "$1/sqlite-build"
    make -s -f "$source/Makefile.linux-gcc" TOP="$source" BCC=cc sqlite3.c >/dev/null
    x86_64-w64-mingw32-gcc-posix -w -c sqlite3.c
    cp sqlite3.h ../include
    x86_64-w64-mingw32-ar rcs ../lib/libsqlite3.a sqlite3.o
  )
}
