"""Writes this folder's files with NumPy, so that the readers are tested against what NumPy really writes."""

from pathlib import Path

import numpy as np

folder = Path(__file__).parent
counting = np.arange(24, dtype=np.float32).reshape(2, 3, 4)

for version in (1, 2, 3):
    with (folder / f"version{version}.npy").open("wb") as file:
        np.lib.format.write_array(file, counting, version=(version, 0))
np.save(folder / "fortran.npy", np.asfortranarray(counting))
np.save(folder / "big_endian.npy", counting.astype(">f4"))
np.save(folder / "big_endian_fortran_complex.npy", np.asfortranarray(counting.view(np.complex64).astype(">c8")))
np.save(folder / "scalar.npy", np.int64(-7))
np.save(folder / "empty.npy", np.zeros((0, 3), np.uint8))
np.save(folder / "strings.npy", np.array(["", "naïve", "a€😀"]))
np.save(folder / "structured.npy", np.zeros(2, [("x", "f4")]))
np.savez(folder / "stored.npz", counting=counting, flag=np.array([True, False]))
np.savez_compressed(folder / "compressed.npz", counting=counting, flag=np.array([True, False]))
