#include "kernels/attention/token_panels.h"

#include "base/math.h"

namespace treadle::kernels {

TokenPanels::TokenPanels(const Builder& k, const gemm::TensorSource& source, int tokens, int stages)
    : source_(source),
      tokens_(tokens),
      features_(static_cast<int>(round_up(sym::constant_of(source.layout.sizes[0]), panel))),
      memory_(k.shared(source.memory.dtype, stages * tokens * features_, 1024)) {
  experimental::TensorMapLayout layout = source.layout;
  layout.swizzle_bytes = 128;
  layout.box = {panel, tokens};
  layout.box.resize(layout.sizes.size(), 1);
  map_ = experimental::tensor_map(source.memory.in(k), layout);
}

void TokenPanels::load(const Index& stage, const Index& batch, const Index& first_token,
                       const experimental::Mbarrier& full) const {
  for (int feature = 0; feature < features_; feature += panel) {
    tensor_load(memory_, matrix(stage, 0, feature, false).index, map_, source_.coordinates(batch, first_token, feature),
                full);
  }
}

experimental::SharedMatrix TokenPanels::matrix(const Index& stage, const Index& token, int feature,
                                               bool tokens_are_depth) const {
  const Index first_row = (stage * (features_ / panel) + feature / panel) * tokens_;
  return {memory_, (first_row + token) * panel + feature % panel, tokens_are_depth, tokens_ * panel};
}

}  // namespace treadle::kernels
