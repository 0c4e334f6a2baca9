#pragma once

#include <string>
#include <vector>

#include "runtime/variant.h"

namespace treadle::exporter {

/// What a kernel may take for granted about a parameter.
struct Fact {
  enum class Kind : uint8_t {
    equals,
    multiple_of,
    at_most,
    usually,  ///< For heuristics alone.
  };

  std::string parameter;
  Kind kind;
  int value;
};

/// The outcome of one choice among a family's variants.
struct Pick {
  std::string variant;
  runtime::Config config;  ///< If empty, the heuristic's.
};

/// A class of calls, and the built-in variants that serve it. It becomes one variant of the manifest for each element
/// type, class of device and mix of optional inputs.
struct Regime {
  enum class Devices : uint8_t {
    both,     ///< Traced for a large GPU, and again for WebGPU's defaults if the first needs more than those.
    large,    ///< Later regimes serve the other devices.
    minimal,  ///< Traced for WebGPU's defaults alone.
  };

  std::string name;
  std::vector<Fact> facts;
  std::vector<Pick> picks;  ///< In the order that tracing meets the choices.
  Devices devices = Devices::both;
  /// Where a later regime is faster, beyond what the variants' own preferences say: a condition of the manifest.
  std::string yields_when;
  bool admits_empty = false;
};

inline Pick team_of(int invocations, int longest_row = 0, std::string variant = "team") {
  return {std::move(variant), {{"team", invocations}, {"longest", longest_row}}};
}

inline Pick plain_product(int tile) {
  const int own = tile >= 128 ? 8 : 4;
  return {"plain",
          {{"m", tile},
           {"n", tile},
           {"own_m", own},
           {"own_n", own},
           {"parts", 1},
           {"depth", 64 / own},
           {"stages", 2},
           {"resident", 2}}};
}

}  // namespace treadle::exporter
