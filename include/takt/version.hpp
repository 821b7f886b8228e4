#pragma once

// The one source of takt's version: CMake and the Conan recipe read these three lines.
#define TAKT_VERSION_MAJOR 0
#define TAKT_VERSION_MINOR 2
#define TAKT_VERSION_PATCH 0

/// The version as one number, for `#if`. It has the form of `BOOST_VERSION`: 1.2.3 is 100203.
#define TAKT_VERSION (TAKT_VERSION_MAJOR * 100000 + TAKT_VERSION_MINOR * 100 + TAKT_VERSION_PATCH)

/// The version as a string literal, such as "1.2.3".
#define TAKT_VERSION_STRING                                                                        \
  TAKT_DETAIL_DOTTED(TAKT_VERSION_MAJOR, TAKT_VERSION_MINOR, TAKT_VERSION_PATCH)

// Two steps, so that the arguments are expanded before they are quoted.
#define TAKT_DETAIL_DOTTED(x, y, z) TAKT_DETAIL_QUOTED(x, y, z)
#define TAKT_DETAIL_QUOTED(x, y, z) #x "." #y "." #z
