# Each library is looked for first, and otherwise downloaded at a pinned release.
include(FetchContent)

# treadle_use_headers(TARGET NAME HEADER GITHUB_REPOSITORY TAG INCLUDE_FOLDER) makes a header-only library available to
# TARGET and its users. Set NAME_INCLUDE_DIR to choose a copy.
function(treadle_use_headers target name header repository tag folder)
  find_path(${name}_INCLUDE_DIR ${header})
  set(include_dir ${${name}_INCLUDE_DIR})
  if(NOT include_dir)
    # SOURCE_SUBDIR names no folder, which keeps the library's own CMake project out of ours.
    FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                         SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(${name})
    FetchContent_GetProperties(${name} SOURCE_DIR source_dir)
    set(include_dir ${source_dir}/${folder})
  endif()
  target_include_directories(${target} SYSTEM INTERFACE ${include_dir})
endfunction()

add_library(treadle_dependencies INTERFACE)
treadle_use_headers(treadle_dependencies FMT fmt/core.h fmtlib/fmt 9.1.0 include)
treadle_use_headers(treadle_dependencies HIGHWAY hwy/highway.h google/highway 1.0.3 .)
treadle_use_headers(treadle_dependencies JSON nlohmann/json.hpp nlohmann/json v3.11.2 include)
treadle_use_headers(treadle_dependencies PROTOZERO protozero/pbf_reader.hpp mapbox/protozero v1.7.1 include)

find_package(Threads REQUIRED)
target_link_libraries(treadle_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  enable_language(C)
  FetchContent_Declare(zlib GIT_REPOSITORY https://github.com/madler/zlib.git GIT_TAG v1.3.1 GIT_SHALLOW ON
                       SOURCE_SUBDIR sources-only)
  FetchContent_MakeAvailable(zlib)
  file(GLOB zlib_sources ${zlib_SOURCE_DIR}/*.c)
  list(FILTER zlib_sources EXCLUDE REGEX "/gz[a-z]*\\.c$")
  add_library(treadle_zlib STATIC ${zlib_sources})
  target_include_directories(treadle_zlib SYSTEM PUBLIC ${zlib_SOURCE_DIR})
  target_compile_options(treadle_zlib PRIVATE -w -fvisibility=hidden)
  add_library(ZLIB::ZLIB ALIAS treadle_zlib)
endif()
target_link_libraries(treadle_dependencies INTERFACE ZLIB::ZLIB)

add_library(treadle_cli11 INTERFACE)
treadle_use_headers(treadle_cli11 CLI11 CLI/CLI.hpp CLIUtils/CLI11 v2.1.2 include)

if(TREADLE_BUILD_TESTS)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(GTest GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG release-1.12.1
                       GIT_SHALLOW ON FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(GTest)
endif()
