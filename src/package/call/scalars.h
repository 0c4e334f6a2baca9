#pragma once

#include "package/call/request.h"
#include "package/manifest/manifest.h"

// Checks of a call's attributes, arguments and tunables against the manifest. They throw `InvalidArgument`.
namespace treadle::package {

/// With the defaults of those that were left out.
jinja::Object resolve_attributes(const Manifest& manifest, const jinja::Object& given);
void check_arguments(const Manifest& manifest, const jinja::Object& given);
/// The manifest's, then the variant's if there is one, then the caller's.
jinja::Object resolve_tunables(const Manifest& manifest, const Variant* variant, const jinja::Object& given);

/// The four bytes of a u32, an i32 or an f32, which must hold the value.
uint32_t encode_scalar(ScalarKind kind, const jinja::Value& value);

}  // namespace treadle::package
