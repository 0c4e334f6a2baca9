include(CMakePackageConfigHelpers)

install(TARGETS treadle EXPORT treadle_targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS treadle_http DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/treadle TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The library has no public dependencies, so its exported target is the whole package.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/treadle)
install(EXPORT treadle_targets NAMESPACE treadle:: FILE treadleConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(treadleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/treadleConfigVersion.cmake DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
