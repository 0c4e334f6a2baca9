#include "formats/image/decode.h"
#include "onnx/host_work.h"
#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

Value decode_image_node(Call& call) {
  const Value file = call.input(0);
  require(file.dtype() == DType::u8 && file.rank() == 1, "the input must be a vector of uint8, got {}", file.type());
  const auto decode = [](std::span<const formats::Array> inputs) {
    return std::vector{formats::decode_image(inputs[0].bytes.view)};
  };
  const Value decoded = run_on_host(call, {file}, {DType::u8}, decode)[0].tensors[0];
  Value rgb = conform(decoded, joined(sizes_of(decoded, 0, 2), {3}), "the image");
  enum : uint8_t { as_it_is, reversed, grey };
  const size_t format = call.choice("pixel_format", {"RGB", "BGR", "Grayscale"});
  if (format != grey) return format == reversed ? slice(rgb, 2, 2, 3, -1) : rgb;
  // The luma of ITU-R BT.601, with weights of 16 bits.
  const auto channel = [&](int i) { return cast(slice(rgb, 2, i, 1), DType::i32); };
  return cast((channel(0) * 19595 + channel(1) * 38470 + channel(2) * 7471 + 32768) >> 16, DType::u8);
}

}  // namespace

void add_images(Registry& registry) { registry.add("ImageDecoder", decode_image_node); }

}  // namespace treadle::onnx
