// Reads handwritten digits with a small ONNX model: classify_digits examples/digits

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include <treadle/error.h>
#include <treadle/io.h>
#include <treadle/model.h>

namespace {

constexpr size_t side = 8;
constexpr size_t classes = 10;
constexpr size_t shown = 6;

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void draw(const std::vector<float>& pixels, const std::vector<int>& answers) {
  for (size_t row = 0; row < side; ++row) {
    for (size_t image = 0; image < shown; ++image) {
      for (size_t column = 0; column < side; ++column) {
        std::putchar(" .+#@"[static_cast<int>(pixels[(image * side + row) * side + column] * 4)]);
      }
      std::fputs("    ", stdout);
    }
    std::puts("");
  }
  for (size_t image = 0; image < shown; ++image) std::printf("  is %d      ", answers[image]);
  std::puts("\n");
}

void classify(const std::string& folder) {
  const treadle::Tensor images = treadle::load_tensor(folder + "/images.npy");
  const std::vector<int64_t> labels = treadle::load_tensor(folder + "/labels.npy").to_vector<int64_t>();

  auto start = Clock::now();
  const auto model = treadle::Model::load(folder + "/model.onnx");
  const auto run = [&] { return model.run({{"images", images}}).at("probabilities").to_vector<float>(); };
  const std::vector<float> probabilities = run();
  const double first = milliseconds_since(start);
  start = Clock::now();
  run();
  const double again = milliseconds_since(start);

  std::vector<int> answers;
  size_t right = 0;
  for (size_t image = 0; image < labels.size(); ++image) {
    const float* row = &probabilities[image * classes];
    answers.push_back(static_cast<int>(std::max_element(row, row + classes) - row));
    right += answers.back() == labels[image];
  }

  draw(images.to_vector<float>(), answers);
  const treadle::DeviceInfo device = model.device().info();
  std::printf("%zu of %zu held-out digits are right\n", right, labels.size());
  std::printf("device: %s (%s)\n", device.name.c_str(), device.product.c_str());
  std::printf("time: %.0f ms to load, compile and answer; %.2f ms to answer again\n", first, again);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    classify(count > 1 ? arguments[1] : "examples/digits");
  } catch (const treadle::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
