"""Checks formatting, types, likely bugs and the order of layers."""

import argparse
import subprocess
import sys
from pathlib import Path

import layers
import tidy
from includes import ROOT


def project_files(within: list[Path]) -> list[Path]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *(p.resolve() for p in within)],
        cwd=ROOT,
        text=True,
    )
    return sorted({Path(name) for name in listing.split("\0") if (ROOT / name).is_file()})


def succeeds(*command: str | Path) -> bool:
    return subprocess.call(command, cwd=ROOT) == 0


def check_cpp(files: list[Path], build: Path, fix: bool) -> dict[str, bool]:
    misplaced = [message for file in files for message in layers.violations(file)]
    for message in misplaced:
        print(message)
    return {
        "layers": not misplaced,
        "clang-format": succeeds("clang-format-22", *(["-i"] if fix else ["--dry-run", "--Werror"]), *files),
        "clang-tidy": tidy.run(build, files),
    }


def check_python(files: list[Path], fix: bool) -> dict[str, bool]:
    ruff = (sys.executable, "-m", "ruff", "--quiet")
    return {
        "ruff format": succeeds(*ruff, "format", *([] if fix else ["--diff"]), *files),
        "ruff": succeeds(*ruff, "check", *(["--fix"] if fix else []), *files),
        "mypy": succeeds(sys.executable, "-m", "mypy", "--no-error-summary"),
    }


def check_web(files: list[Path], fix: bool) -> dict[str, bool]:
    return {
        "Biome": succeeds("biome", "check", "--error-on-warnings", *(["--write"] if fix else []), *files),
        "tsc": succeeds("tsc", "--project", "web", "--noEmit"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("files", type=Path, nargs="*", help="files or folders; by default, the whole project")
    parser.add_argument("--fix", action="store_true", help="format the files, and apply ruff's fixes")
    options = parser.parse_intermixed_args()
    for path in options.files:
        if not path.exists():
            parser.error(f"there is no {path}")

    files = project_files(options.files)
    results: dict[str, bool] = {}
    if python := [file for file in files if file.suffix in (".py", ".pyi")]:
        results |= check_python(python, options.fix)
    if cpp := [file for file in files if file.suffix in (".h", ".cpp")]:
        results |= check_cpp(cpp, options.build, options.fix)
    if web := [file for file in files if file.suffix in (".ts", ".js", ".css")]:
        results |= check_web(web, options.fix)
    for name, passed in results.items():
        print(f"{name}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
