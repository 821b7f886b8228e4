# takt's compiled libraries, for its build and for its installed package. Each has a `base` that it
# builds on, and may need a `package` of some `version`, which defines `target`. `needs` names that
# for people, and `debian` for dpkg. `boost` is a library that only its sources include.

set(takt_components calendar durable sqlite postgres)

set(takt_calendar_base takt)
set(takt_calendar_boost endian)
set(takt_calendar_package cctz)
set(takt_calendar_target cctz::cctz)
set(takt_calendar_needs "cctz (libcctz-dev)")
set(takt_calendar_debian libcctz-dev tzdata)

set(takt_durable_base takt)

set(takt_sqlite_base durable)
set(takt_sqlite_package SQLite3)
set(takt_sqlite_version 3.24)
# Newer versions of CMake deprecate the second name. A static SQLite needs dlopen.
set(takt_sqlite_target $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>
  ${CMAKE_DL_LIBS})
set(takt_sqlite_needs "SQLite 3.24 or later (libsqlite3-dev)")
set(takt_sqlite_debian libsqlite3-dev)

set(takt_postgres_base durable)
set(takt_postgres_package PostgreSQL)
set(takt_postgres_target PostgreSQL::PostgreSQL)
set(takt_postgres_needs "libpq (libpq-dev)")
set(takt_postgres_debian libpq-dev)
