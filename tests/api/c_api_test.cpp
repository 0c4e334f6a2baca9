#include <algorithm>
#include <array>

#include <gtest/gtest.h>

#include "base/file.h"
#include "treadle/io.h"
#include "treadle/treadle.h"

namespace treadle {
namespace {

constexpr const char* model_path = "examples/digits/model.onnx";

bool last_error_has(std::string_view text) {
  return std::string_view(treadle_last_error()).find(text) != std::string_view::npos;
}

auto cpu_options() {
  treadle_options* options = nullptr;
  EXPECT_EQ(treadle_options_create("cpu", &options), TREADLE_OK);
  return std::unique_ptr<treadle_options, void (*)(treadle_options*)>(options, treadle_options_free);
}

TEST(CApi, RunsAModel) {
  treadle_model* model = nullptr;
  ASSERT_EQ(treadle_model_load(model_path, cpu_options().get(), &model), TREADLE_OK) << treadle_last_error();
  const treadle_info* input = treadle_model_input(model, 0);
  EXPECT_STREQ(input->dtype, "float32");
  EXPECT_EQ(Shape(input->shape, input->shape + input->rank), (Shape{-1, 1, 8, 8}));
  EXPECT_STREQ(treadle_model_output(model, 0)->name, "probabilities");
  EXPECT_EQ(treadle_model_input(model, 1), nullptr);

  const int64_t batch = 1;
  ASSERT_EQ(treadle_model_prepare(model, 1, input->dimension_names, &batch, &batch), TREADLE_OK);
  const Shape shape{batch, 1, 8, 8};
  const Tensor images = load_tensor("examples/digits/images.npy");
  treadle_tensor* image = nullptr;
  ASSERT_EQ(treadle_tensor_create("float32", 4, shape.data(), images.data(), 64 * sizeof(float), &image), TREADLE_OK);

  treadle_tensor* output = nullptr;
  EXPECT_EQ(treadle_model_run(model, 1, &input->name, &image, 2, &output), TREADLE_INVALID_ARGUMENT);
  ASSERT_EQ(treadle_model_run(model, 1, &input->name, &image, 1, &output), TREADLE_OK) << treadle_last_error();
  treadle_tensor_free(image);
  treadle_model_free(model);

  std::array<float, 10> scores{};
  EXPECT_EQ(treadle_tensor_info(output)->shape[1], 10);
  EXPECT_EQ(treadle_tensor_read(output, scores.data(), 4), TREADLE_INVALID_ARGUMENT);
  EXPECT_EQ(treadle_tensor_read(output, scores.data(), sizeof scores), TREADLE_OK);
  EXPECT_EQ(std::ranges::max_element(scores) - scores.begin(),
            load_tensor("examples/digits/labels.npy").to_vector<int64_t>().front());
  treadle_tensor_free(output);
}

TEST(CApi, TakesOptionsAndCanBeCancelled) {
  const auto options = cpu_options();
  treadle_options_limit_memory(options.get(), 1);
  ASSERT_EQ(treadle_options_fix_dimension(options.get(), "batch", 3), TREADLE_OK);
  treadle_model* model = nullptr;
  ASSERT_EQ(treadle_model_load(model_path, options.get(), &model), TREADLE_OK) << treadle_last_error();
  EXPECT_EQ(treadle_model_input(model, 0)->shape[0], 3);

  int is_cancelled = 1;
  treadle_cancel_when([](void* flag) { return *static_cast<int*>(flag); }, &is_cancelled);
  EXPECT_EQ(treadle_model_prepare(model, 0, nullptr, nullptr, nullptr), TREADLE_CANCELLED);
  treadle_cancel_when(nullptr, nullptr);
  EXPECT_EQ(treadle_model_prepare(model, 0, nullptr, nullptr, nullptr), TREADLE_OUT_OF_MEMORY);
  treadle_model_free(model);
}

TEST(CApi, TakesAPrecision) {
  const Tensor images = load_tensor("examples/digits/images.npy");
  const auto scores_at = [&](const char* precision) {
    treadle_model* model = nullptr;
    treadle_tensor *image = nullptr, *output = nullptr;
    std::array<float, 10> scores{};
    const auto options = cpu_options();
    EXPECT_EQ(treadle_options_set_precision(options.get(), precision), TREADLE_OK);
    EXPECT_EQ(treadle_model_load(model_path, options.get(), &model), TREADLE_OK);
    treadle_tensor_create("float32", 4, Shape{1, 1, 8, 8}.data(), images.data(), 64 * sizeof(float), &image);
    treadle_model_run(model, 1, &treadle_model_input(model, 0)->name, &image, 1, &output);
    EXPECT_EQ(treadle_tensor_read(output, scores.data(), sizeof scores), TREADLE_OK);
    for (treadle_tensor* tensor : {image, output}) treadle_tensor_free(tensor);
    treadle_model_free(model);
    return scores;
  };
  const auto narrow = scores_at("f16"), wide = scores_at("f32");
  EXPECT_NE(narrow, wide);
  for (size_t i = 0; i < wide.size(); ++i) EXPECT_NEAR(narrow[i], wide[i], 2e-3);
}

TEST(CApi, ErrorsBecomeStatuses) {
  treadle_model* model = nullptr;
  EXPECT_EQ(treadle_model_load("absent.onnx", cpu_options().get(), &model), TREADLE_FILE_ERROR);
  EXPECT_TRUE(last_error_has("absent.onnx"));
  treadle_options* options = nullptr;
  EXPECT_EQ(treadle_options_create("abacus", &options), TREADLE_INVALID_ARGUMENT);
  EXPECT_EQ(treadle_options_set_precision(cpu_options().get(), "half"), TREADLE_INVALID_ARGUMENT);
  EXPECT_EQ(treadle_use_tuning(model_path), TREADLE_FILE_ERROR);
  const SharedBytes file = map_file(model_path);
  EXPECT_EQ(treadle_model_from_bytes(file.view.data(), file.view.size() / 2, cpu_options().get(), &model),
            TREADLE_FILE_ERROR);
  EXPECT_EQ(model, nullptr);

  treadle_tensor* tensor = nullptr;
  EXPECT_EQ(treadle_tensor_create("real", 0, nullptr, "1234", 4, &tensor), TREADLE_INVALID_ARGUMENT);
  EXPECT_TRUE(last_error_has("'real'"));
}

}  // namespace
}  // namespace treadle
