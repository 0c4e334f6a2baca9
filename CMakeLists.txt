cmake_minimum_required(VERSION 3.25)
project(treadle VERSION 0.1.0 DESCRIPTION "GPU compute that needs only the driver" LANGUAGES CXX)

option(TREADLE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TREADLE_BUILD_PYTHON "Build the Python package" OFF)
option(TREADLE_WARNINGS_AS_ERRORS "Stop at compiler warnings" OFF)
option(TREADLE_BATCH_SOURCES "Compile several sources as one unit" ON)
set(TREADLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Batches)
include(CompilerSettings)
include(Dependencies)

# The tests link these objects directly, since the shared library hides all but the public API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(http_module[.]cpp|browser/[^/]+)$")
add_library(treadle_objects OBJECT ${sources})
target_include_directories(treadle_objects PUBLIC include src)
target_link_libraries(treadle_objects PUBLIC treadle_dependencies)
treadle_compile_in_batches(treadle_objects ${sources})
include(ShippedTuning)

# The CPU device's inner loops rely on the vectoriser, which needs leave to ignore errno and floating-point traps.
file(GLOB simd_sources src/device/cpu/simd/*.cpp)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-math-errno;-fno-trapping-math")

add_library(treadle SHARED)
add_library(treadle::treadle ALIAS treadle)
target_link_libraries(treadle PRIVATE $<BUILD_INTERFACE:treadle_objects>)
target_include_directories(treadle PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(treadle PUBLIC cxx_std_20)

# Only serving loads it, so nothing else needs the libraries behind it.
add_library(treadle_http MODULE src/llm/server/http_module.cpp)
target_include_directories(treadle_http PRIVATE include src)
target_link_libraries(treadle_http PRIVATE treadle_http_dependencies)
add_dependencies(treadle treadle_http)
include(Install)

add_subdirectory(cli)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(examples)
endif()
if(TREADLE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(TREADLE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
