file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX /stand_ins/)
add_executable(treadle_tests ${test_sources})
target_include_directories(treadle_tests PRIVATE .)
target_link_libraries(treadle_tests PRIVATE treadle_objects GTest::gtest GTest::gtest_main)
treadle_compile_in_batches(treadle_tests ${test_sources})
# Tests take longer to optimise than to run.
target_compile_options(treadle_tests PRIVATE -O0)
add_test(NAME treadle_tests COMMAND treadle_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

find_path(CUDA_HEADER_DIR cuda.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADER_DIR)
  set_source_files_properties(device/cuda/driver_test.cpp PROPERTIES COMPILE_OPTIONS "-idirafter;${CUDA_HEADER_DIR}")
endif()

# wgpu-native's own headers, where they exist, check the declarations that we make by hand.
find_path(WGPU_INCLUDE_DIR wgpu.h HINTS ${PROJECT_SOURCE_DIR}/.deps/gpu/include PATH_SUFFIXES webgpu)
if(WGPU_INCLUDE_DIR)
  set_source_files_properties(device/webgpu/api_test.cpp PROPERTIES COMPILE_OPTIONS "-idirafter;${WGPU_INCLUDE_DIR}")
endif()
add_library(wgpu_of_another_version MODULE device/webgpu/another_version.cc)
add_dependencies(treadle_tests wgpu_of_another_version)
set_source_files_properties(device/webgpu/device_test.cpp PROPERTIES
  COMPILE_DEFINITIONS WGPU_OF_ANOTHER_VERSION="$<TARGET_FILE:wgpu_of_another_version>")

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(HIP_INCLUDE_DIR)
  set_source_files_properties(device/hip/runtime_test.cpp PROPERTIES COMPILE_OPTIONS "-idirafter;${HIP_INCLUDE_DIR}")
endif()

add_subdirectory(stand_ins EXCLUDE_FROM_ALL)
