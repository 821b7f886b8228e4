import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load, rmdir

required_conan_version = ">=2.0"

# For each compiled library: the component that it builds on, and the package that it needs.
COMPONENTS = {
    "calendar": ("core", "cctz/[>=2.3 <3]"),
    "durable": ("core", None),
    "sqlite": ("durable", "sqlite3/[>=3.24 <4]"),
    "postgres": ("durable", "libpq/[>=12]"),
}


def components(options):
    """Those that the options ask for, and those that they build on."""
    asked = {name for name in COMPONENTS if options.get_safe(name)}
    bases = {COMPONENTS[name][0] for name in asked}
    return [name for name in COMPONENTS if name in asked | bases]


class Takt(ConanFile):
    name = "takt"
    description = "A C++20 task scheduler on Boost.Asio"
    topics = ("asio", "scheduler", "timer", "cron")
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    options = {name: [True, False] for name in ("shared", *COMPONENTS)}
    default_options = {name: False for name in options}

    @property
    def _checkout(self):
        return os.path.join(self.recipe_folder, "..", "..")

    def set_version(self):
        header = load(self, os.path.join(self._checkout, "include", "takt", "version.hpp"))
        self.version = ".".join(re.findall(r"#define TAKT_VERSION_[A-Z]+ (\d+)", header))

    def export_sources(self):
        copy(self, "CMakeLists.txt", self._checkout, self.export_sources_folder, excludes="*/*")
        for folder in ("cmake", "include", "src"):
            copy(self, "*", os.path.join(self._checkout, folder),
                 os.path.join(self.export_sources_folder, folder))

    def configure(self):
        if not components(self.options):
            self.package_type = "header-library"
            self.options.rm_safe("shared")

    def layout(self):
        cmake_layout(self)

    def requirements(self):
        self.requires("boost/[>=1.81.0 <2]", transitive_headers=True)
        for name in components(self.options):
            package = COMPONENTS[name][1]
            if package:
                self.requires(package)

    def package_id(self):
        built = components(self.info.options)
        if not built:
            self.info.clear()
        elif "durable" in built:
            self.info.options.durable = True  # The same package, whether asked for or implied.

    def validate(self):
        check_min_cppstd(self, 20)

    def generate(self):
        CMakeDeps(self).generate()
        toolchain = CMakeToolchain(self)
        variables = toolchain.cache_variables
        for name in COMPONENTS:
            variables[f"TAKT_{name.upper()}"] = name in components(self.options)
        variables["TAKT_REQUIRE_COMPONENTS"] = True
        variables["TAKT_BUILD_EXAMPLES"] = False
        variables["TAKT_BUILD_TESTS"] = False
        # Not one that the environment names.
        variables["Boost_ROOT"] = self.generators_folder.replace("\\", "/")
        toolchain.generate()

    def build(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self):
        CMake(self).install()
        rmdir(self, os.path.join(self.package_folder, "lib", "cmake"))  # Conan writes its own.

    def package_info(self):
        # Conan's target for the whole package links every component, and takt::takt must not.
        self.cpp_info.set_property("cmake_target_name", "takt::all")

        core = self.cpp_info.components["core"]
        core.set_property("cmake_target_name", "takt::takt")
        core.requires = ["boost::headers"]
        core.bindirs = []
        core.libdirs = []
        if self.settings.os == "Windows":
            core.system_libs = ["ws2_32", "mswsock"]
        elif self.settings.os in ("Linux", "FreeBSD"):
            core.system_libs = ["pthread"]

        for name in components(self.options):
            base, package = COMPONENTS[name]
            component = self.cpp_info.components[name]
            component.libs = [f"takt_{name}"]
            component.requires = [base]
            if package:
                component.requires.append("{0}::{0}".format(package.split("/")[0]))
