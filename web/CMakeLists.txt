# A project of its own, for Emscripten. scripts/web.sh puts the module beside what TypeScript writes.
cmake_minimum_required(VERSION 3.25)
project(treadle_web LANGUAGES CXX)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(TREADLE_BATCH_SOURCES ON)
set(TREADLE_HEADER_DIR /usr/include CACHE PATH "Where fmt, Highway, nlohmann's JSON, protozero and stb are")
include(${root}/cmake/Batches.cmake)

add_compile_options(-Os -fwasm-exceptions -msimd128 -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
                    "SHELL:-idirafter ${TREADLE_HEADER_DIR} -idirafter ${TREADLE_HEADER_DIR}/stb")
if(TREADLE_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

set(folders api array base codegen/text codegen/wgsl device formats graph hub ir jinja kernels lazy onnx ops package runtime symbolic)
list(TRANSFORM folders REPLACE ".+" "${root}/src/\\0/*.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders})
list(FILTER sources EXCLUDE REGEX "/src/(device/(cuda|hip|levelzero|metal|vulkan|cpu/check)|kernels/(dense|sparse)|package/export)/")
list(FILTER sources EXCLUDE REGEX "/(abort_trap|c_api|ptx_kernel|matrix_market|unicode)[.]cpp$")
# A file in a folder named browser takes the place of its namesake in the folder above.
set(replaced ${sources})
list(FILTER replaced INCLUDE REGEX "/browser/[^/]+$")
list(TRANSFORM replaced REPLACE "/browser/([^/]+)$" "/\\1")
list(REMOVE_ITEM sources ${replaced})

add_library(treadle_objects STATIC ${sources})
target_include_directories(treadle_objects PUBLIC ${root}/include PRIVATE ${root}/src)
treadle_compile_in_batches(treadle_objects ${sources})
include(${root}/cmake/ShippedTuning.cmake)
file(GLOB simd_sources ${root}/src/device/cpu/simd/*.cpp)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-Wno-pass-failed")

file(GLOB shell_sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(treadle ${shell_sources})
target_link_libraries(treadle PRIVATE treadle_objects)
treadle_compile_in_batches(treadle ${shell_sources})
set_target_properties(treadle PROPERTIES SUFFIX .wasm)
# The module has its own file system, in memory, and needs none of Emscripten's JavaScript.
target_link_options(treadle PRIVATE -O1 -fwasm-exceptions --no-entry -sSTANDALONE_WASM -sWASMFS -sALLOW_MEMORY_GROWTH
                    -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB -sEXPORTED_FUNCTIONS=_malloc,_free LINKER:--strip-all,--stack-first)
