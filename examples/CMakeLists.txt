# Builds inside Treadle's tree, or alone against an installed Treadle:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.25)
project(treadle_examples LANGUAGES CXX)

if(NOT TARGET treadle::treadle)
  find_package(treadle REQUIRED)
endif()

file(GLOB_RECURSE examples CONFIGURE_DEPENDS *.cpp)
list(FILTER examples EXCLUDE REGEX /CMakeFiles/)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE treadle::treadle)
endforeach()
