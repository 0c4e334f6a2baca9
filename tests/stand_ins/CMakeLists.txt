# Libraries that take the place of the vendors' own, and really run the kernels. `./dev test --stand-ins` builds them.
add_library(treadle_archive STATIC $<TARGET_OBJECTS:treadle_objects>)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(stand_in_common STATIC ${common_sources} ../support/programs.cpp ../support/temporary_folder.cpp)
target_include_directories(stand_in_common PUBLIC .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(stand_in_common PUBLIC treadle_archive treadle_dependencies)
# A fortified longjmp refuses to change stacks.
target_compile_options(stand_in_common PRIVATE -U_FORTIFY_SOURCE)
target_compile_definitions(stand_in_common PUBLIC HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           KERNEL_HEADERS="${CMAKE_CURRENT_SOURCE_DIR}/include")
treadle_compile_in_batches(stand_in_common ${common_sources})

add_custom_target(stand_ins)
foreach(backend hip levelzero metal)
  file(GLOB sources CONFIGURE_DEPENDS ${backend}/*.cpp)
  add_library(stand_in_${backend} MODULE ${sources})
  target_link_libraries(stand_in_${backend} PRIVATE stand_in_common)
  treadle_compile_in_batches(stand_in_${backend} ${sources})
  add_dependencies(stand_ins stand_in_${backend})
endforeach()
target_link_libraries(stand_in_levelzero PRIVATE -l:libOpenCL.so.1)
