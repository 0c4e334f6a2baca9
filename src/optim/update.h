#pragma once

#include "lazy/defer.h"
#include "treadle/optim.h"

namespace treadle::optim {

/// Any method, in the same terms.
struct Update {
  enum class Kind : uint8_t { sgd, adam, adamw, lamb, adagrad, rmsprop };

  /// Throws for a setting that is out of range.
  static Update of(const Method& method);

  /// The names of the tensors that it keeps for each parameter.
  std::vector<std::string> slots() const;

  Kind kind = Kind::sgd;
  double momentum = 0;  ///< What is kept of the earlier gradients,
  double memory = 0;    ///< and of their squares.
  double epsilon = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

/// The new values of `tensors`, which are a parameter and its slots. `factors` are the learning rate, and then what
/// corrects the bias of each of Adam's means. They have rank 0. So has `proceeds`, which if it is given and false
/// leaves all as it was.
std::vector<ops::Value> updated(const Update& update, const std::vector<ops::Value>& tensors,
                                const ops::Value& gradient, const std::vector<ops::Value>& factors,
                                const ops::Value& proceeds);

}  // namespace treadle::optim

template <>
struct treadle::lazy::Binder<treadle::optim::Update> {
  static auto bind(Call& call, const optim::Update& update) {
    call.add_attribute(update.kind);
    call.add_attribute(update.nesterov);
    call.add_attribute(std::array{update.momentum, update.memory, update.epsilon, update.weight_decay});
    return [update](const Traced&) { return update; };
  }
};
