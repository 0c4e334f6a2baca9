find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(treadle_native STABLE_ABI NB_SUPPRESS_WARNINGS ${native_sources})
target_link_libraries(treadle_native PRIVATE treadle)
treadle_compile_in_batches(treadle_native ${native_sources})
target_compile_definitions(treadle_native PRIVATE TREADLE_VERSION="${PROJECT_VERSION}")

# The build folder holds a package that works in place: the module, and links to the Python files and the program.
set(package ${PROJECT_BINARY_DIR}/python/treadle)
set_target_properties(treadle_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                                INSTALL_RPATH ${own_folder}/${CMAKE_INSTALL_LIBDIR})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/treadle treadle/*)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/treadle/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
add_custom_target(treadle_python DEPENDS treadle_native treadle_cli)

install(TARGETS treadle_native DESTINATION treadle COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS treadle treadle_http DESTINATION treadle/${CMAKE_INSTALL_LIBDIR} COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS treadle_cli DESTINATION treadle/bin COMPONENT python EXCLUDE_FROM_ALL)
