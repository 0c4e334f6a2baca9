// Stands in for a wgpu-native that Treadle must refuse.
extern "C" [[gnu::visibility("default")]] unsigned wgpuGetVersion() { return 25U << 24 | 2U << 8; }
