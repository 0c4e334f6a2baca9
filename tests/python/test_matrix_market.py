"""Matrix Market files as people have them, and `treadle solve`."""

import gzip
import json
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import treadle
from tests.support.sparse import finite_elements, laplacian
from treadle import sparse

COORDINATES = "%%MatrixMarket matrix coordinate real general\n"


def read(path, device):
    content = sparse.mmread(path, device=device)
    return (content.toarray() if sparse.issparse(content) else content).numpy()


@pytest.mark.parametrize("layout", [scipy.sparse.coo_array, np.asarray])
@pytest.mark.parametrize("field", ["real", "integer", "complex"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_files_cross_with_scipy(cpu, tmp_path, layout, field, symmetry):
    parts = np.random.default_rng(0).standard_normal((2, 5, 5)) * (np.arange(25).reshape(5, 5) % 3 > 0)
    a = {"real": parts[0], "integer": (9 * parts[0]).astype(int), "complex": parts[0] + 1j * parts[1]}[field]
    a = {"general": a[:4], "symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}[symmetry]
    scipy.io.mmwrite(tmp_path / "theirs.mtx", layout(a), symmetry=symmetry)
    np.testing.assert_array_equal(read(tmp_path / "theirs.mtx", cpu), a)

    sparse.mmwrite(tmp_path / "ours.mtx", sparse.mmread(tmp_path / "theirs.mtx", device=cpu), "two\n1 1 lines")
    again = scipy.io.mmread(tmp_path / "ours.mtx", spmatrix=False)
    np.testing.assert_array_equal(again.toarray() if scipy.sparse.issparse(again) else again, a)


def gzip_in_members(data):
    """As bgzip and `cat` make them; stored blocks among them, an empty last one, and padding."""
    pieces = [data[start : start + 7] for start in range(0, len(data) + 7, 7)]
    return b"".join(gzip.compress(piece, index % 3) for index, piece in enumerate(pieces)) + bytes(5)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, gzip_in_members])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%%MATRIXMARKET MATRIX COORDINATE PATTERN SYMMETRIC\r\n%\r\n\r\n2 2 2\r\n2 1\r\n\r\n2 2", [[0, 1], [1, 1]]),
        (
            "\ufeff" + COORDINATES + "  1\t3  4 \n1 1 1.5D+02\n% aside\n1 2 +.5d-1\n1 3 2.0-100\n1 1 1.\n\n",
            [[151, 0.05, 2e-100]],
        ),
        ("%%MatrixMarket matrix array real general\n3 1\n1e999\n-1E-999\n-Inf\n", [[np.inf], [0], [-np.inf]]),
        (COORDINATES + "2 1 0\n", [[0], [0]]),
    ],
)
def test_unusual_spellings(cpu, tmp_path, pack, text, expected):
    (tmp_path / "é b.mtx").write_bytes(pack(text.encode()))
    np.testing.assert_array_equal(read(tmp_path / "é b.mtx", cpu), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("1 1 1\n", "line 1: expected %%MatrixMarket"),
        ("%%MatrixMarket matrix coordinate quaternion general\n", "line 1: .* got 'quaternion'"),
        ("%%MatrixMarket matrix coordinate real symmetric\n2 3 0\n", "line 2: .* must be square"),
        (COORDINATES + "%\n2 2 1\n\n3 1 1\n", "line 5: expected a row from 1 to 2, got '3'"),
        (COORDINATES + "2 2 1\n1 0 1\n", "line 3: expected a column from 1 to 2, got '0'"),
        (COORDINATES + "2 2 1\n1 1 1,5\n", "line 3: expected a number, got '1,5'"),
        (COORDINATES + "2 2 1\n1 1\n", "line 3: expected a number, but the line ends"),
        (COORDINATES + "2 2 1\n1 1 1 2\n", "line 3: unexpected '2'"),
        (COORDINATES + "2 2 2000000000\n1 1 1\n", "ends after 1 of its 2000000000 entries"),
        (COORDINATES + "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries"),
        ("%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n", "line 2: the file is too short"),
        (gzip.compress((COORDINATES + "1 1 0\n").encode())[:-8] + b"\0\0\0\0\x34\0\0\0", "checksum"),
        (gzip.compress((COORDINATES + "1 1 0\n").encode())[:-20], "damaged"),
        (gzip.compress((COORDINATES + "1 1 0\n").encode()) + b"more", "other data follows"),
    ],
)
def test_a_bad_line_is_named(cpu, tmp_path, content, message):
    (tmp_path / "a.mtx").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(treadle.FileError, match=f"a.mtx: .*{message}"):
        sparse.mmread(tmp_path / "a.mtx", device=cpu)


@pytest.fixture
def solve(build, tmp_path):
    def run(matrix, *words, status=0):
        scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
        command = [build / "bin/treadle", "solve", "a.mtx", *words, "--device=cpu"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert result.returncode == status, result.stderr
        return result

    return run


def test_solve_writes_the_solution_and_its_history(solve, tmp_path):
    matrix = laplacian(12)
    result = solve(matrix, "--json", "--progress", "--rtol=1e-9", "-o", "x.npy", "--history=history.csv")
    report, history = json.loads(result.stdout), np.loadtxt(tmp_path / "history.csv", delimiter=",", skiprows=1)
    assert (report["method"], report["outcome"]) == ("cg", "converged") and "iteration 1, residual" in result.stderr
    assert np.linalg.norm(matrix @ np.load(tmp_path / "x.npy") - 1) <= 1e-9 * 12
    assert len(history) == report["iterations"] + 1 and history[0, 1] == 12 and history[-1, 1] <= 1e-9 * 12


def test_solve_takes_a_right_hand_side(solve, tmp_path):
    matrix = finite_elements("recirc_flow")
    b = np.arange(matrix.shape[0], dtype=float)[:, None]
    scipy.io.mmwrite(tmp_path / "b.mtx", b)
    assert (
        "gmres with preconditioner ilu0 converged" in solve(matrix, "b.mtx", "--preconditioner=ilu0", "-ox.mtx").stdout
    )
    assert np.linalg.norm(matrix @ scipy.io.mmread(tmp_path / "x.mtx") - b) <= 1e-5 * np.linalg.norm(b)
    assert "did not converge: 2 iterations" in solve(matrix, "--max-iterations=2", status=1).stdout
    assert "expected a vector of 9" in solve(laplacian(3), "b.mtx", status=1).stderr
    assert "expected a square matrix" in solve(laplacian(3)[:4], status=1).stderr


def test_solve_refuses_a_matrix_as_its_side_and_an_unknown_kind_of_output(solve, tmp_path):
    np.save(tmp_path / "b.npy", np.ones((2, 2)))
    assert "expected a vector of 4" in solve(np.eye(4), "b.npy", status=1).stderr
    assert ".mtx, .npy or .pb" in solve(np.eye(4), "-o", "x.mtx.gz", status=1).stderr
