// The C++ spelling of training. tests/training compares it with PyTorch.
#include "support/devices.h"
#include "support/errors.h"
#include "support/temporary_folder.h"
#include "treadle/array.h"
#include "treadle/distributed.h"
#include "treadle/nn.h"
#include "treadle/optim.h"

namespace treadle::testing {
namespace {

struct Perceptron : nn::Module {
  Perceptron(const nn::Init& init, int64_t units)
      : hidden(add("hidden", nn::Linear(init, 2, units))),
        dropout(add("dropout", nn::Dropout(init, 0.05))),
        output(add("output", nn::Linear(init, units, 2))) {}

  Tensor operator()(const Tensor& x) const { return output(dropout(tanh(hidden(x)))); }

  nn::Linear hidden;
  nn::Dropout dropout;
  nn::Linear output;
};

/// Learns the exclusive or.
struct Lesson {
  Lesson(const Device& device, uint64_t seed, int64_t units = 16)
      : model(random::Generator(seed, device), units),
        optimizer(model.parameters(), optim::Adam(), {.learning_rate = 0.05}),
        questions(Tensor(std::vector<float>{0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}).to(device)),
        answers(Tensor(std::vector<int32_t>{0, 1, 1, 0}, {4}).to(device)) {}

  float last_loss(int steps) const {
    const CompiledFunction step([&](const std::vector<Tensor>&) {
      return std::vector{optimizer.minimize([&] { return nn::cross_entropy(model(questions), answers); })};
    });
    for (int i = 1; i < steps; ++i) step({});
    return step({})[0].to_vector<float>()[0];
  }

  NamedTensors state() const { return nn::join_states({{"model", model.state()}, {"optimizer", optimizer.state()}}); }

  Perceptron model;
  optim::Optimizer optimizer;
  Tensor questions;
  Tensor answers;
};

TREADLE_DEVICE_SUITE(Training, DeviceTest);

TEST_P(Training, LearnsAndResumesOnTheSameBits) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/state.safetensors";
  const Lesson first(device_name(), 1);
  first.last_loss(40);
  nn::save_checkpoint(path, first.state());
  const Lesson second(device_name(), 2);
  nn::load_checkpoint(path, second.state());
  EXPECT_EQ(second.last_loss(40), first.last_loss(40));

  second.model.train(false);
  EXPECT_EQ(astype(argmax(second.model(second.questions), 1), DType::i32).to_vector<int32_t>(),
            second.answers.to_vector<int32_t>());
  EXPECT_ERROR(nn::load_checkpoint(path, Lesson(device_name(), 1, 8).state()), FileError,
               "model.hidden.bias is float32 of shape [16]");
}

TEST(Ranks, AreOneWithoutALauncher) {
  const Tensor x = arange(0, 3, 1, {DType::f32, "cpu"});
  EXPECT_EQ(distributed::size(), 1);
  EXPECT_EQ(distributed::all_gather(x).shape(), (Shape{1, 3}));
  EXPECT_EQ(distributed::all_reduce(x, distributed::Operation::mean).to_vector<float>(), x.to_vector<float>());
  EXPECT_ERROR(distributed::broadcast(x, 1), InvalidArgument, "the root must be one of the 1 ranks");
}

}  // namespace
}  // namespace treadle::testing
