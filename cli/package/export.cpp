#include <cstdio>
#include <memory>

#include "command.h"
#include "json.h"
#include "text.h"
#include "treadle/package.h"
#include "treadle/package_export.h"

namespace treadle::cli {

Action package_export(Arguments& arguments) {
  const auto id = std::make_shared<std::string>();
  const auto folder = std::make_shared<std::string>();
  arguments.text("operator", "OP", *id, "One of " + join(exportable_operators()));
  arguments.text("-o,--output", "DIR", *folder, "The package's folder; by default OP");
  return [=](const CommonOptions& common) {
    const std::string place = folder->empty() ? *id : *folder;
    export_package(*id, place);
    const Package package = Package::open(place);
    const auto variants = std::ssize(package.variants());
    if (common.json) {
      Json::object({{"package", package.name()}, {"folder", place}, {"variants", variants}}).print();
    } else {
      std::printf("wrote %s, with %td variants, to %s\n", package.name().c_str(), variants, place.c_str());
    }
    return Exit::success;
  };
}

}  // namespace treadle::cli
