// Stands in for the Metal framework, with one Apple GPU.
#include "stand_ins/common/memory.h"
#include "stand_ins/metal/commands.h"
#include "stand_ins/metal/library.h"

namespace stand_in::metal {
namespace {

struct CompileOptions : Object {
  const Methods& methods() const override {
    static const Methods table{{"new", method<&CompileOptions::create>()},
                               {"setFastMathEnabled:", method<&CompileOptions::set_fast_math>()},
                               {"setLanguageVersion:", method<&CompileOptions::set_version>()}};
    return table;
  }

  Object* create() { return new CompileOptions; }
  void set_fast_math(bool is_on) { has_fast_math = is_on; }
  void set_version(Unsigned chosen) { version = chosen; }

  bool has_fast_math = true;
  Unsigned version = 0;
};

struct StringClass : Object {
  const Methods& methods() const override {
    static const Methods table{{"stringWithUTF8String:", method<&StringClass::create>()}};
    return table;
  }

  Object* create(const char* text) { return autorelease(new String(text)); }
};

struct Gpu : Object {
  const Methods& methods() const override {
    static const Methods table{{"name", method<&Gpu::name>()},
                               {"supportsFamily:", method<&Gpu::supports>()},
                               {"recommendedMaxWorkingSetSize", method<&Gpu::memory>()},
                               {"maxBufferLength", method<&Gpu::memory>()},
                               {"newBufferWithLength:options:", method<&Gpu::new_buffer>()},
                               {"newCommandQueue", method<&Gpu::new_queue>()},
                               {"newLibraryWithSource:options:error:", method<&Gpu::new_library>()},
                               {"newComputePipelineStateWithFunction:error:", method<&Gpu::new_pipeline>()}};
    return table;
  }

  Object* name() { return autorelease(new String("Stand-in")); }
  bool supports(long family) { return family > 1000 && family <= 1007; }
  Unsigned memory() { return memory_bytes; }
  Object* new_queue() { return new_command_queue(); }

  Object* new_buffer(Unsigned length, Unsigned options) {
    expect(options == 0 && length <= memory_bytes, "a buffer is too long, or not shared and tracked");
    return new Buffer(allocate(length), length);
  }

  Object* new_library(Object* source, Object* options, Object** error) {
    const auto chosen = retained<CompileOptions>(options);
    expect(!chosen->has_fast_math && chosen->version >= (3 << 16 | 1), "a source needs other options");
    std::string complaint;
    Library* const library = Library::compile(retained<String>(source)->text, complaint);
    if (library == nullptr) *error = autorelease(new String(complaint));
    return library;
  }

  Object* new_pipeline(Object* function, Object** /*error*/) {
    ++retained<Library>(function)->references;
    return function;
  }
};

struct GpuList : Object {
  const Methods& methods() const override {
    static const Methods table{{"count", method<&GpuList::count>()}, {"objectAtIndex:", method<&GpuList::at>()}};
    return table;
  }

  Unsigned count() { return 1; }
  Object* at(Unsigned /*index*/) { return gpu.get(); }

  std::shared_ptr<Gpu> gpu{new Gpu, release_object};
};

}  // namespace

STAND_IN_API Object* MTLCopyAllDevices() { return new GpuList; }

STAND_IN_API Object* objc_getClass(const char* name) {
  static const std::map<std::string, Object*> classes{{"NSString", new StringClass},
                                                      {"MTLCompileOptions", new CompileOptions}};
  return classes.at(name);
}

}  // namespace stand_in::metal
