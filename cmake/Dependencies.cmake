add_library(treadle_dependencies INTERFACE)

find_package(Threads REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
target_include_directories(treadle_dependencies SYSTEM INTERFACE ${FMT_INCLUDE_DIR})
target_link_libraries(treadle_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
