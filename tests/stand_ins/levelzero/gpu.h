#pragma once

#include "device/levelzero/loader.h"

struct _ze_device_handle_t {
  const char* name;
  const char* intel_name;  ///< As ocloc knows it; empty if it is none of Intel's.
  ze_device_module_flags_t types;
  bool has_subgroups;
};
