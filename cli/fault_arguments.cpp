#include "fault_arguments.h"

#include <cstdio>

#include "json.h"
#include "text.h"

namespace treadle::cli {

void FaultArguments::declare(Arguments& arguments) {
  const auto set_tolerance = [this](const std::string& text) { tolerance_ = parse_real(text); };
  arguments.flag("--find-nan", finds_nan_, "Name the first node that makes a NaN");
  arguments.text("--compare", "DEVICE", reference_, "Name the first node whose result differs from that on DEVICE");
  arguments.each("--tolerance", "SHARE", set_tolerance, "For --compare, as a share of a tensor's largest value");
}

Exit FaultArguments::report(const Model& model, const NamedTensors& inputs, const CommonOptions& common) const {
  std::optional<Fault> fault = finds_nan_ ? model.find_nan(inputs) : std::nullopt;
  if (!fault && !reference_.empty()) fault = model.find_difference(inputs, Device(reference_), tolerance_);

  const std::string device = model.device().info().name;
  if (common.json) {
    std::vector<std::pair<std::string, Json>> members{{"device", device}, {"found", fault.has_value()}};
    if (fault)
      members.insert(members.end(), {{"node", fault->node}, {"value", fault->value}, {"fault", fault->description}});
    Json::object(members).print();
  } else if (fault) {
    std::printf("%s: '%s': %s\n", fault->node.c_str(), fault->value.c_str(), fault->description.c_str());
  } else {
    if (finds_nan_) std::printf("no node makes a NaN on %s\n", device.c_str());
    if (!reference_.empty()) std::printf("%s agrees with %s at every node\n", device.c_str(), reference_.c_str());
  }
  return fault ? Exit::failure : Exit::success;
}

}  // namespace treadle::cli
