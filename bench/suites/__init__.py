from bench.suites import cpu, dnn, gemm, models, pool, recurrent

SUITES = {
    "gemm": gemm.cases,
    "dnn": dnn.cases,
    "pool": pool.cases,
    "recurrent": recurrent.cases,
    "models": models.cases,
    "cpu": cpu.cases,
}
