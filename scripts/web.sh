# Builds the browser's package and the demo page. Sourced with $root set, after setup.sh.

emscripten_prefix=$deps/emscripten
typescript_prefix=$deps/typescript
web_folder=$root/build-web

need_typescript() {
  need_conda_packages "$typescript_prefix" typescript=5.9 biome=2.4 || die "please install micromamba, mamba or conda"
}

# with_typescript COMMAND...
with_typescript() { CONDA_PREFIX=$typescript_prefix PATH=$typescript_prefix/bin:$PATH "$@"; }
with_emscripten() { CONDA_PREFIX=$emscripten_prefix PATH=$emscripten_prefix/bin:$PATH "$@"; }

# Leaves the demo in build-web/site, and the npm package in its src. It needs build/bin/treadle.
build_web() {
  local site=$web_folder/site operator version
  need_typescript
  need_conda_packages "$emscripten_prefix" emscripten=4.0.9 || die "Emscripten could not be installed"
  if [[ ! -f $web_folder/build.ninja ]]; then
    with_emscripten emcmake cmake -S "$root/web" -B "$web_folder" -G Ninja --log-level=WARNING \
      -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" -DTREADLE_WARNINGS_AS_ERRORS="${CI:+ON}" >&2
  fi
  with_emscripten build "$web_folder"

  rm -rf "$site"
  with_typescript tsc --project "$root/web" --outDir "$site" >&2
  version=$(sed -n 's/^project(treadle VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
  sed "s/\"version\": \"0.0.0\"/\"version\": \"$version\"/" "$root/web/package.json" >"$site/src/package.json"
  cp "$web_folder/treadle.wasm" "$root/LICENSE" "$site/src"
  cp "$root/docs/web.md" "$site/src/README.md"

  cp "$root/web/demo/index.html" "$site"
  cp "$root/web/demo/style.css" "$site/demo"
  cp "$root/examples/digits/model.onnx" "$site/digits.onnx"
  mkdir "$site/packages"
  for operator in AveragePool RNN; do
    "$root/build/bin/treadle" package export "$operator" --output "$site/packages/$operator" >/dev/null
  done
}

# pack_web FOLDER
pack_web() { (cd "$web_folder/site/src" && with_typescript npm pack --offline --silent --pack-destination "$1" >&2); }
