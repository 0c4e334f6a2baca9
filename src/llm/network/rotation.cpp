#include "llm/network/rotation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace treadle::llm {
namespace {

using jinja::Fields;

/// Scalings divide the frequency of a pair of features by their factor, in part: from 0, not at all, to 1.
using SlowedShare = std::function<double(int64_t pair, double frequency)>;

constexpr double turn = 2 * std::numbers::pi;

SlowedShare llama3_share(const Fields& scaling, double trained) {
  return [=, low = scaling.get<double>("low_freq_factor"), high = scaling.get<double>("high_freq_factor")](
             int64_t /*pair*/, double frequency) { return (high - trained * frequency / turn) / (high - low); };
}

SlowedShare yarn_share(const Fields& scaling, double trained, double base, double features) {
  const auto pair_that_turns = [&](double turns) {
    return features * std::log(trained / (turns * turn)) / (2 * std::log(base));
  };
  double first = pair_that_turns(scaling.get("beta_fast", 32.0));
  double last = pair_that_turns(scaling.get("beta_slow", 1.0));
  if (scaling.get("truncate", true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, features - 1);
  return [=](int64_t pair, double /*frequency*/) {
    return (static_cast<double>(pair) - first) / std::max(last - first, 1e-3);
  };
}

double yarn_magnitude(const Fields& scaling, double factor) {
  const auto growth = [&](double rate) { return factor <= 1 ? 1 : 0.1 * rate * std::log(factor) + 1; };
  const double own = scaling.get("mscale", 0.0);
  const double overall = scaling.get("mscale_all_dim", 0.0);
  return scaling.get("attention_factor", own != 0 && overall != 0 ? growth(own) / growth(overall) : growth(1));
}

}  // namespace

Rotation Rotation::from(const Fields& config, int64_t head_size, int64_t context, double usual_base) {
  const Fields scaling =
      config.get(config.get("rope_scaling", Fields()).members().empty() ? "rope_parameters" : "rope_scaling", Fields());
  const auto type = scaling.get("rope_type", scaling.get<std::string>("type", "default"));
  const double base = scaling.get("rope_theta", config.get("rope_theta", usual_base));
  constexpr std::string_view original = "original_max_position_embeddings";
  const double trained = config.get(original, scaling.get(original, static_cast<double>(context)));
  const double factor = scaling.get("factor", static_cast<double>(context) / trained);
  const auto features = static_cast<double>(head_size);
  require(base > 1 && factor > 0 && trained > 0 && head_size % 2 == 0,
          "rotary embedding needs a rope_theta over 1, a positive factor and an even size of heads");
  require<Unsupported>(scaling.get("partial_rotary_factor", config.get("partial_rotary_factor", 1.0)) == 1,
                       "partial_rotary_factor is not supported");

  Rotation rotation;
  if (type == "linear" || type == "yarn") rotation.reach = static_cast<int64_t>(std::min(trained * factor, 0x1p24));
  SlowedShare share = [&](int64_t, double) { return type == "linear" ? 1 : 0; };
  if (type == "llama3") {
    share = llama3_share(scaling, trained);
  } else if (type == "yarn") {
    share = yarn_share(scaling, trained, base, features);
    rotation.magnitude = yarn_magnitude(scaling, factor);
  } else {
    // The dynamic scaling changes nothing within max_position_embeddings.
    require<Unsupported>(type == "default" || type == "linear" || type == "dynamic",
                         "the rope_type '{}' is not supported; linear, dynamic, yarn and llama3 are", type);
  }
  for (int64_t pair = 0; pair < head_size / 2; ++pair) {
    const double frequency = std::pow(base, -2 * static_cast<double>(pair) / features);
    rotation.frequencies.push_back(
        static_cast<float>(std::lerp(frequency, frequency / factor, std::clamp(share(pair, frequency), 0.0, 1.0))));
  }
  return rotation;
}

}  // namespace treadle::llm
