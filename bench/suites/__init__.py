from bench.suites import (
    cpu,
    dnn,
    fft,
    gemm,
    language,
    models,
    pool,
    primitives,
    random_numbers,
    recurrent,
    solver,
    sparse,
    training,
    vulkan,
    webgpu,
)

SUITES = {
    "gemm": gemm.cases,
    "dnn": dnn.cases,
    "pool": pool.cases,
    "recurrent": recurrent.cases,
    "fft": fft.cases,
    "primitives": primitives.cases,
    "random": random_numbers.cases,
    "sparse": sparse.cases,
    "solver": solver.cases,
    "models": models.cases,
    "decode": language.decode_cases,
    "serving": language.serving_cases,
    "training": training.cases,
    "cpu": cpu.cases,
    "vulkan": vulkan.cases,
    "webgpu": webgpu.cases,
}
# A suite that is named after a device runs on it, alone. The others run on cuda.
DEVICE_SUITES = {"cpu", "vulkan", "webgpu"}
