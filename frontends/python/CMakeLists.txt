# Builds the Python package, with its own copy of the libraries. pip runs this: see pyproject.toml.
cmake_minimum_required(VERSION 3.20)
project(rigel_python LANGUAGES C CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "Rigel runs on Linux only")
endif()
get_filename_component(top "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
# The old kind of run path, so that the package's libraries win over any in LD_LIBRARY_PATH.
set(CMAKE_INSTALL_RPATH "$ORIGIN")
add_link_options("LINKER:--disable-new-dtags")

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC IMPORTED_TARGET hwloc>=2.0)
if(NOT HWLOC_FOUND)
    message(FATAL_ERROR "hwloc 2 is needed (Debian: libhwloc-dev, Fedora: hwloc-devel)")
endif()
execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
    OUTPUT_VARIABLE nvidia COMMAND_ERROR_IS_FATAL ANY)
find_path(CUDA_HEADERS cuda.h PATHS ${nvidia} PATH_SUFFIXES cu13/include
    NO_DEFAULT_PATH NO_CACHE REQUIRED)

# Makes a library of the C files that Automake's fragments list.
function(add_rigel_library name)
    foreach(fragment ${ARGN})
        # Lines that start with a tab leave out the one file that is for builds without CUDA.
        file(READ "${top}/${fragment}" text)
        string(REGEX MATCHALL "\t[a-z0-9_/]+\\.c" listed "${text}")
        list(APPEND sources ${listed})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${top}/${fragment}")
    endforeach()
    list(TRANSFORM sources REPLACE "\t" "${top}/")
    add_library(${name} SHARED ${sources})
    # The usual soname, so that a C library which links Rigel shares this runtime.
    set_target_properties(${name} PROPERTIES SUFFIX ".so.0")
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    target_include_directories(${name} PUBLIC "${top}/include")
    target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(${name} PRIVATE
        "LINKER:-z,nodelete,-z,defs,--version-script=${top}/runtime/rigel.map")
    install(TARGETS ${name} LIBRARY DESTINATION rigel)
endfunction()

add_rigel_library(rigel runtime/Makefile.inc drivers/Makefile.inc)
target_compile_definitions(rigel PRIVATE HAVE_CUDA PACKAGE_VERSION="${SKBUILD_PROJECT_VERSION}")
target_compile_options(rigel PRIVATE -fno-semantic-interposition)
target_include_directories(rigel PRIVATE "${top}/runtime" "${top}/drivers")
target_include_directories(rigel SYSTEM PRIVATE "${CUDA_HEADERS}")
target_link_libraries(rigel PRIVATE PkgConfig::HWLOC)

pkg_search_module(HDF5 IMPORTED_TARGET hdf5-serial>=1.10 hdf5>=1.10)
pkg_check_modules(ZLIB IMPORTED_TARGET zlib)
if(HDF5_FOUND AND ZLIB_FOUND)
    add_rigel_library(rigel-store frontends/store/Makefile.inc)
    target_link_libraries(rigel-store PRIVATE rigel PkgConfig::HDF5 PkgConfig::ZLIB)
endif()

file(GLOB binding CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS ${binding})
target_link_libraries(_core PRIVATE rigel Python::NumPy ${CMAKE_DL_LIBS})
target_compile_options(_core PRIVATE -Wall -Wextra)
install(TARGETS _core LIBRARY DESTINATION rigel)
