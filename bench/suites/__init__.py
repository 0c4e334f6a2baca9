from bench.suites import cpu, dnn, gemm, models, pool, recurrent, vulkan, webgpu

SUITES = {
    "gemm": gemm.cases,
    "dnn": dnn.cases,
    "pool": pool.cases,
    "recurrent": recurrent.cases,
    "models": models.cases,
    "cpu": cpu.cases,
    "vulkan": vulkan.cases,
    "webgpu": webgpu.cases,
}
# A suite that is named after a device runs on it, alone. The others run on cuda.
DEVICE_SUITES = {"cpu", "vulkan", "webgpu"}
