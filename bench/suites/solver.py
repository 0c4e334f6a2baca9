"""Dense factorisations in float64, against cuSOLVER as PyTorch calls it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch

from bench.case import ArrayProgram, Case, Function, Perturbation, Problem, shape_name
from treadle import linalg


@dataclass(frozen=True)
class Factorization:
    ours: Function
    theirs: Function
    # Makes of the factors something that does not depend on their signs.
    summary: Function
    from_random: Callable[[torch.Tensor], torch.Tensor] = lambda a: a


def positive_definite(a: torch.Tensor) -> torch.Tensor:
    return a @ a.mT / a.shape[-1] + torch.eye(a.shape[-1], dtype=a.dtype, device=a.device)


FACTORIZATIONS = {
    "LU": Factorization(
        partial(linalg.lu_factor, check_finite=False),
        lambda a: torch.linalg.lu_factor_ex(a)[:2],
        lambda factors, _: factors,
    ),
    "Cholesky": Factorization(linalg.cholesky, lambda a: torch.linalg.cholesky_ex(a).L, lambda x: x, positive_definite),
    "QR": Factorization(partial(linalg.qr, mode="r"), lambda a: torch.geqrf(a)[0], lambda r: r.triu().abs()),
    "eigen": Factorization(linalg.eigh, torch.linalg.eigh, lambda w, v: v * w @ v.mT, lambda a: a + a.mT),
    "SVD": Factorization(linalg.svd, torch.linalg.svd, lambda u, s, vh: u * s @ vh),
}
CASES = (("LU", [4096]), ("Cholesky", [4096]), ("QR", [4096]), ("eigen", [2048]), ("SVD", [1024]), ("LU", [16384, 32]))


def factored(method: Factorization, shape: tuple[int, ...], device: str) -> Problem:
    def reference(a: torch.Tensor) -> torch.Tensor:
        factors = method.theirs(a)
        return method.summary(*factors) if isinstance(factors, tuple) else method.summary(factors)

    return Problem(
        ArrayProgram(method.ours, waits=True),
        lambda: [method.from_random(torch.randn(shape, dtype=torch.float64, device=device))],
        reference=reference,
        tolerance=1e-10,
        peers={"PyTorch": method.theirs},
        summary=method.summary,
        most_input_sets=2,
    )


def cases(perturb: Perturbation) -> Iterator[Case]:
    for name, sizes in CASES:
        *batch, side = map(perturb, sizes)
        shape = (*batch, side, side)
        yield Case(f"{name} {shape_name(*shape)}", partial(factored, FACTORIZATIONS[name], shape))
