# Each library is looked for first, and otherwise downloaded at a pinned release.
include(FetchContent)

# treadle_use_headers(TARGET NAME HEADER GITHUB_REPOSITORY TAG INCLUDE_FOLDER) makes a header-only library available to
# TARGET and its users. Set NAME_INCLUDE_DIR to choose a copy.
function(treadle_use_headers target name header repository tag folder)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES stb)
  set(include_dir ${${name}_INCLUDE_DIR})
  if(NOT include_dir)
    # Git can make a shallow clone of a tag, but not of a commit.
    string(REGEX MATCH "\\." is_tag ${tag})
    string(COMPARE EQUAL "${is_tag}" "." shallow)
    # SOURCE_SUBDIR names no folder, which keeps the library's own CMake project out of ours.
    FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ${shallow}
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
treadle_use_headers(treadle_dependencies STB stb_image.h nothings/stb 8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55 .)
treadle_use_headers(treadle_dependencies SPIRV spirv/unified1/spirv.hpp KhronosGroup/SPIRV-Headers sdk-1.3.239.0 include)
treadle_use_headers(treadle_dependencies LEVEL_ZERO level_zero/ze_api.h oneapi-src/level-zero v1.8.12 include)
treadle_use_headers(treadle_dependencies VULKAN vulkan/vulkan_core.h KhronosGroup/Vulkan-Headers v1.3.239 include)

# treadle_use_static(NAME HEADER ARCHIVE GITHUB_REPOSITORY TAG INCLUDE_FOLDER SOURCES...) links a C library statically,
# so that running a model needs nothing installed.
function(treadle_use_static name header archive repository tag folder)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${archive})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    target_include_directories(treadle_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(treadle_dependencies INTERFACE ${${name}_LIBRARY})
    if(NOT APPLE)
      target_link_options(treadle_dependencies INTERFACE LINKER:--exclude-libs,${archive})
    endif()
    return()
  endif()
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                       SOURCE_SUBDIR sources-only)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source_dir)
  list(TRANSFORM ARGN PREPEND ${source_dir}/ OUTPUT_VARIABLE sources)
  add_library(treadle_${name} STATIC ${sources})
  set_target_properties(treadle_${name} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_include_directories(treadle_${name} SYSTEM PUBLIC ${source_dir}/${folder})
  target_link_libraries(treadle_dependencies INTERFACE treadle_${name})
endfunction()

enable_language(C)
treadle_use_static(MBEDTLS mbedtls/sha256.h libmbedcrypto.a Mbed-TLS/mbedtls v2.28.3 include
                   library/platform.c library/platform_util.c library/sha256.c)
treadle_use_static(UTF8PROC utf8proc.h libutf8proc.a JuliaStrings/utf8proc v2.8.0 . utf8proc.c)

find_package(Threads REQUIRED)
target_link_libraries(treadle_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Debian splits cpp-httplib into a header and a library, whose flags must match.
add_library(treadle_http_dependencies INTERFACE)
target_link_libraries(treadle_http_dependencies INTERFACE Threads::Threads)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(HTTPLIB QUIET IMPORTED_TARGET cpp-httplib)
endif()
if(HTTPLIB_FOUND)
  target_link_libraries(treadle_http_dependencies INTERFACE PkgConfig::HTTPLIB)
else()
  treadle_use_headers(treadle_http_dependencies HTTPLIB httplib.h yhirose/cpp-httplib v0.11.4 .)
endif()

add_library(treadle_cli_dependencies INTERFACE)
treadle_use_headers(treadle_cli_dependencies CLI11 CLI/CLI.hpp CLIUtils/CLI11 v2.1.2 include)
treadle_use_headers(treadle_cli_dependencies JSON nlohmann/json.hpp nlohmann/json v3.11.2 include)
treadle_use_headers(treadle_cli_dependencies STB stb_image.h nothings/stb 8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55 .)

if(TREADLE_BUILD_TESTS)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(GTest GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG release-1.12.1
                       GIT_SHALLOW ON FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(GTest)
endif()
