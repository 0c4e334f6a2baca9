#include "base/system.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <span>

#include <dlfcn.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/loader.h>
#else
#include <link.h>
#include <sched.h>
#endif

#include "base/error.h"
#include "base/math.h"

namespace treadle {
namespace {

std::string hexadecimal(const void* bytes, size_t count) {
  std::string digits;
  for (const unsigned char byte : std::string_view(static_cast<const char*>(bytes), count))
    digits += formatted("{:02x}", byte);
  return digits;
}

Dl_info own_library() {
  Dl_info own{.dli_fname = ""};
  dladdr(reinterpret_cast<void*>(&own_library), &own);
  return own;
}

#ifdef __APPLE__

std::string find_build_id() {
  const auto* header = static_cast<const mach_header_64*>(own_library().dli_fbase);
  const auto* next = reinterpret_cast<const char*>(header + 1);
  for (uint32_t i = 0; i < header->ncmds; ++i) {
    const auto* command = reinterpret_cast<const uuid_command*>(next);
    if (command->cmd == LC_UUID) return hexadecimal(command->uuid, sizeof command->uuid);
    next += command->cmdsize;
  }
  return {};
}

int allowed_processors() { return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)); }

/// "libcurl.so.4" is "libcurl.4.dylib" here.
std::string local_name(std::string name) {
  const size_t suffix = name.find(".so");
  return name.starts_with("lib") && suffix != std::string::npos ? name.erase(suffix, 3) + ".dylib" : name;
}

void call_at_exit(void (* /*run*/)(int status, void* argument), void* /*argument*/) {
  fail<Unsupported>("macOS does not tell a process how it ends, which a job of several needs");
}

#else

std::string build_id_in_notes(const char* notes, size_t size) {
  for (const char* at = notes; at + sizeof(ElfW(Nhdr)) <= notes + size;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, at, sizeof note);
    const char* content = at + sizeof note + round_up(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID) return hexadecimal(content, note.n_descsz);
    at = content + round_up(note.n_descsz, 4);
  }
  return {};
}

/// A `dl_iterate_phdr` callback that stops at the binary holding this very function.
int read_own_build_id(dl_phdr_info* binary, size_t /*size*/, void* result) {
  const auto own_address = reinterpret_cast<uintptr_t>(&read_own_build_id);
  bool ours = false;
  std::string id;
  for (const auto& segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
    const uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
    ours |= segment.p_type == PT_LOAD && own_address - start < segment.p_memsz;
    if (segment.p_type == PT_NOTE && id.empty()) {
      id = build_id_in_notes(reinterpret_cast<const char*>(start), segment.p_memsz);
    }
  }
  if (ours) *static_cast<std::string*>(result) = id;
  return ours ? 1 : 0;
}

std::string find_build_id() {
  std::string found;
  dl_iterate_phdr(read_own_build_id, &found);
  return found;
}

int allowed_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::string local_name(std::string name) { return name; }

void call_at_exit(void (*run)(int status, void* argument), void* argument) { on_exit(run, argument); }

#endif

/// The processors' worth of time that a container allows. More threads than that would be paused in turn.
std::optional<int> processor_quota() {
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  int64_t quota = 0;
  int64_t period = 0;
  if (!(limit >> quota >> period) || quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(ceil_div(quota, period));
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

int processor_count() {
  const int count = allowed_processors();
  static const std::optional<int> quota = processor_quota();
  return std::min(count, quota.value_or(count));
}

int64_t physical_memory_bytes() { return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

const std::string& build_id() {
  static const std::string id = find_build_id();
  return id;
}

std::string beside_treadle(const std::string& name) {
  const std::string path = own_library().dli_fname;
  return path.substr(0, path.rfind('/') + 1) + name;
}

void on_successful_exit(std::function<void()> work) {
  using Task = std::pair<pid_t, std::function<void()>>;
  const auto run = [](int status, void* pointer) {
    const std::unique_ptr<Task> task(static_cast<Task*>(pointer));
    if (status == 0 && task->first == getpid()) task->second();
  };
  call_at_exit(run, new Task(getpid(), std::move(work)));
}

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(dlopen(local_name(name).c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail<Unsupported>("{}", dlerror());
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = find(symbol);
  require<Unsupported>(address != nullptr, "{} has no {}; a newer version is needed", name_, symbol);
  return address;
}

}  // namespace treadle
