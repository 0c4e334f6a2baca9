#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "package/arguments.h"
#include "text.h"

// The commands that only read and write a package's files.
namespace treadle::cli {
namespace {

constexpr const char* folder_help = "A package's folder, or its build/webgpu";

Exit verify_files(const std::string& folder, bool as_json) {
  constexpr std::array file_states{"intact", "altered", "missing", "unlisted"};
  const std::vector<FileVerdict> verdicts = verify_package(folder);
  const auto intact = std::ranges::count(verdicts, FileVerdict::Status::intact, &FileVerdict::status);
  const bool is_whole = intact == std::ssize(verdicts);
  // Only a manifest that is known to be the published one is read.
  const std::string name = is_whole ? Package::open(folder).name() : "";
  std::vector<Json> rows;
  for (const auto& [file, status] : verdicts) {
    const char* state = file_states.at(static_cast<size_t>(status));
    rows.push_back(Json::object({{"file", file}, {"status", state}}));
    if (!as_json && status != FileVerdict::Status::intact) std::printf("%-10s%s\n", state, file.c_str());
  }
  if (as_json) {
    Json::object({{"intact", is_whole}, {"files", Json::array(rows)}}).print();
  } else {
    std::printf("%s%s%td of %zu files match their digests\n", name.c_str(), is_whole ? ": " : "", intact,
                verdicts.size());
  }
  return is_whole ? Exit::success : Exit::failure;
}

Exit report_folder(const char* verb, const std::string& folder, bool as_json) {
  const std::string name = Package::open(folder).name();
  if (as_json) {
    Json::object({{"package", name}, {"folder", folder}}).print();
  } else {
    std::fprintf(stderr, "%s %s\n", verb, name.c_str());
    std::printf("%s\n", folder.c_str());
  }
  return Exit::success;
}

}  // namespace

Action package_verify(Arguments& arguments) {
  const auto folder = std::make_shared<std::string>();
  arguments.text("package", "DIR", *folder, folder_help);
  return [folder](const CommonOptions& common) { return verify_files(*folder, common.json); };
}

Action package_seal(Arguments& arguments) {
  const auto folder = std::make_shared<std::string>();
  const auto options = std::make_shared<SealOptions>();
  arguments.text("package", "DIR", *folder, folder_help);
  arguments.each(
      "--version", "N", [options](const std::string& text) { options->version = parse_size(text); },
      "The version of the operator's contract");
  arguments.each(
      "--license", "SPDX", [options](const std::string& text) { options->license = text; }, "By default Apache-2.0");
  arguments.each(
      "--commit", "SHA", [options](const std::string& text) { options->commit = text; },
      "The commit of the sources, for the provenance");
  const auto memory = std::make_shared<std::string>();
  arguments.choice("--memory", {"zeroed", "any"}, *memory, "What the shaders need of new outputs and intermediates");
  return [folder, options, memory](const CommonOptions& common) {
    if (!memory->empty()) options->needs_zeroed_memory = *memory == "zeroed";
    seal_package(*folder, *options);
    return report_folder("sealed", *folder, common.json);
  };
}

Action package_init(Arguments& arguments) {
  const auto folder = std::make_shared<std::string>();
  const auto id = std::make_shared<std::string>();
  arguments.text("package", "DIR", *folder, "A new or empty folder");
  arguments.text("--name", "DOMAIN.NAME", *id,
                 "The operator's id; by default the folder's name if it has a dot, else org.example.Scale");
  return [folder, id](const CommonOptions& common) {
    const std::string last = (std::filesystem::absolute(*folder) / "").lexically_normal().parent_path().filename();
    init_package(*folder, !id->empty() ? *id : last.find('.') != std::string::npos ? last : "org.example.Scale");
    return report_folder("started", *folder, common.json);
  };
}

Action package_pull(Arguments& arguments) {
  const auto source = std::make_shared<std::string>();
  const auto destination = std::make_shared<std::string>();
  const auto options = std::make_shared<PackageOptions>();
  arguments.text("package", "OWNER/NAME", *source, "Such as webgpu-kernels/ai.onnx.RNN");
  arguments.text("-o,--output,folder", "DIR", *destination,
                 "A new folder for it; by default it stays in Hugging Face's cache");
  declare_hub_options(arguments, *options);
  return [source, destination, options](const CommonOptions& common) {
    return report_folder("pulled", pull_package(*source, *options, *destination), common.json);
  };
}

}  // namespace treadle::cli
