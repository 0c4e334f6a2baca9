"""Prepares cases side by side in several processes, then has those time them one at a time."""

import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

import torch

import treadle
from bench.case import Case, Race
from bench.race import RaceTrial
from bench.trial import Measurement, Result, Settings, Trial, noting_failure


def configure_torch(settings: Settings) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    if settings.peers == "all":
        from torch._dynamo import config as dynamo
        from torch._inductor import config as inductor

        dynamo.recompile_limit = 64
        inductor.freezing, inductor.compile_threads = True, 2


def prepare(case: Case, device: treadle.Device, settings: Settings, result: Result) -> Trial | RaceTrial:
    torch.manual_seed(0)
    built = case.build("cuda" if device.backend != "cpu" and torch.cuda.is_available() else "cpu")
    return (
        RaceTrial(built, device, settings, result)
        if isinstance(built, Race)
        else Trial(built, device, settings, result)
    )


def serve(cases: Sequence[tuple[str, Case]], settings: Settings, parent: Connection) -> None:
    """Reports that it is ready, then answers each request with the next case's result."""
    configure_torch(settings)
    results = [Result(suite, case.name) for suite, case in cases]
    trials: dict[int, Trial | RaceTrial] = {}
    device = None
    for index, (_, case) in enumerate(cases):
        with noting_failure(results[index].ours):
            device = device or treadle.Device(settings.device)
            results[index].gpu = device.info.product
            trials[index] = prepare(case, device, settings, results[index])
        # The other workers need the memory that the reference took.
        torch.cuda.empty_cache()
    parent.send(None)
    for index, result in enumerate(results):
        parent.recv()
        if index in trials:
            with noting_failure(result.ours):
                trials.pop(index).time(settings.profile)
        parent.send(result)
    # A process that is shutting down would disturb the others' timing.
    parent.recv()


def measure(cases: Sequence[tuple[str, Case]], settings: Settings, processes: int) -> Iterator[Result]:
    # Forking saves each worker the import of PyTorch. It is safe, as this process never opens a device.
    context = multiprocessing.get_context("fork")
    pipes, workers = [], []
    try:
        for index in range(processes):
            ours, theirs = context.Pipe()
            workers.append(context.Process(target=serve, args=(cases[index::processes], settings, theirs)))
            workers[-1].start()
            theirs.close()
            pipes.append(ours)
        for pipe in pipes:
            with suppress(EOFError):
                pipe.recv()
        for index, (suite, case) in enumerate(cases):
            try:
                pipes[index % processes].send(None)
                yield pipes[index % processes].recv()
            except (EOFError, ConnectionError):
                yield Result(suite, case.name, ours=Measurement(failure="its process died"))
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
