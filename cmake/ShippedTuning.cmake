# Embeds the tuning table that Treadle ships in treadle_objects.
set(table_path ${CMAKE_CURRENT_LIST_DIR}/../src/runtime/tuning/shipped.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table_path})
file(READ ${table_path} table)
file(CONFIGURE OUTPUT shipped_tuning.cpp @ONLY CONTENT [[
#include "runtime/tuning/table.h"

const std::string_view treadle::runtime::shipped_tuning = R"shipped_tuning(@table@)shipped_tuning";
]])
target_sources(treadle_objects PRIVATE ${PROJECT_BINARY_DIR}/shipped_tuning.cpp)
