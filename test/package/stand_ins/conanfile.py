"""Stands in for the usual recipe of a library: packs a folder, under the same names for CMake."""

import shutil

from conan import ConanFile

# The CMake package, its target, and the libraries.
NAMES = {
    "boost": ("Boost", "boost::boost", []),
    "cctz": ("cctz", "cctz::cctz", ["cctz"]),
    "libpq": ("PostgreSQL", "PostgreSQL::PostgreSQL", ["pq"]),
    "sqlite3": ("SQLite3", "SQLite::SQLite3", ["sqlite3"]),
}


class StandIn(ConanFile):
    def package(self):
        shutil.copytree(self.conf.get("user.stand_in:folder"), self.package_folder,
                        symlinks=True, dirs_exist_ok=True)

    def package_info(self):
        package, target, libraries = NAMES[self.name]
        self.cpp_info.set_property("cmake_file_name", package)
        self.cpp_info.set_property("cmake_target_name", target)
        if self.name == "boost":
            self.cpp_info.components["headers"].set_property("cmake_target_name", "Boost::headers")
        else:
            self.cpp_info.libs = libraries
