// CUB's device-wide algorithms behind a C interface. With no scratch memory, each gives the bytes that it needs.
#include <cstdint>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

extern "C" {

int sum(void* scratch, size_t* bytes, cudaStream_t stream, int count, const float* x, float* total) {
  return cub::DeviceReduce::Sum(scratch, *bytes, x, total, count, stream);
}

int scan(void* scratch, size_t* bytes, cudaStream_t stream, int count, const float* x, float* sums) {
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, x, sums, count, stream);
}

int sort_keys(void* scratch, size_t* bytes, cudaStream_t stream, int count, const float* x, float* sorted) {
  return cub::DeviceRadixSort::SortKeys(scratch, *bytes, x, sorted, count, 0, 32, stream);
}

int sort_pairs(void* scratch, size_t* bytes, cudaStream_t stream, int count, const float* x, float* sorted,
               const int32_t* values, int32_t* moved) {
  return cub::DeviceRadixSort::SortPairs(scratch, *bytes, x, sorted, values, moved, count, 0, 32, stream);
}

int select_positive(void* scratch, size_t* bytes, cudaStream_t stream, int count, const float* x, float* chosen,
                    int32_t* chosen_count) {
  return cub::DeviceSelect::If(scratch, *bytes, x, chosen, chosen_count, count, IsPositive(), stream);
}

int histogram(void* scratch, size_t* bytes, cudaStream_t stream, int count, const float* x, int32_t* counts, int bins,
              float low, float high) {
  return cub::DeviceHistogram::HistogramEven(scratch, *bytes, x, counts, bins + 1, low, high, count, stream);
}
}
