#include <set>

#include "base/error.h"
#include "treadle/nn/layers.h"

namespace treadle::nn {

struct Module::Members {
  NamedTensors parameters;
  NamedTensors buffers;
  std::map<std::string, Module> parts;
  bool is_training = true;

  void require_unused(const std::string& name) const {
    require(!parameters.contains(name) && !buffers.contains(name) && !parts.contains(name),
            "the module has a member named {} already", name);
  }

  void collect(const std::string& prefix, bool with_buffers, std::set<const void*>& seen, NamedTensors& found) const {
    for (const NamedTensors* tensors : {&parameters, &buffers}) {
      for (const auto& [name, tensor] : *tensors) {
        if (seen.insert(tensor.variable().get()).second) found.emplace(prefix + name, tensor);
      }
      if (!with_buffers) break;
    }
    for (const auto& [name, part] : parts) part.members_->collect(prefix + name + ".", with_buffers, seen, found);
  }

  NamedTensors all(bool with_buffers) const {
    std::set<const void*> seen;
    NamedTensors found;
    collect("", with_buffers, seen, found);
    return found;
  }
};

Module::Module() : members_(std::make_shared<Members>()) {}

NamedTensors Module::parameters() const { return members_->all(false); }
NamedTensors Module::state() const { return members_->all(true); }

void Module::train(bool is_training) const {
  members_->is_training = is_training;
  for (const auto& [name, part] : members_->parts) part.train(is_training);
}

bool Module::is_training() const { return members_->is_training; }

Tensor Module::add_parameter(const std::string& name, const Tensor& tensor) {
  members_->require_unused(name);
  return members_->parameters.emplace(name, tensor).first->second;
}

Tensor Module::add_buffer(const std::string& name, const Tensor& tensor) {
  members_->require_unused(name);
  return members_->buffers.emplace(name, tensor).first->second;
}

void Module::add_part(const std::string& name, const Module& part) {
  members_->require_unused(name);
  members_->parts.emplace(name, part);
}

}  // namespace treadle::nn
