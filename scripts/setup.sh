# Installs what ./dev needs. Sourced with $root set; each function does nothing when all is in place.

deps=$root/.deps
venv=$deps/venv
gpu_prefix=$deps/gpu

build_packages=(g++ cmake ninja-build ccache git pkgconf libcli11-dev libcpp-httplib-dev libcurl4 libfmt-dev libgmock-dev
  libgtest-dev libhwy-dev libmbedtls-dev libprotozero-dev librapidcheck-dev libstb-dev libutf8proc-dev libvulkan-dev
  libze-dev nlohmann-json3-dev spirv-headers)
# Debian's lavapipe ends long loops early, and Debian has no wgpu-native.
conda_packages=('mesa-lavapipe>=26' 'wgpu-native=27' webgpu-headers spirv-tools vulkan-validation-layers)

has() { command -v "$1" >/dev/null; }
say() { echo "dev: $*" >&2; }
die() {
  say "$@"
  exit 1
}

# need_system "COMMANDS" PACKAGES...: installs the Debian packages, or without apt checks for the commands.
need_system() {
  local commands=$1 missing=() name sudo=()
  shift
  if ! has apt-get; then
    for name in $commands; do has "$name" || missing+=("$name"); done
    ((${#missing[@]} == 0)) || die "please install ${missing[*]} (on Debian: $*)"
    return
  fi
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    has sudo || die "as root, please run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  say "installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_tools() { need_system "c++ cmake ninja git" "${build_packages[@]}"; }
need_lint_tools() { need_system "clang-format-22 clang-tidy-22" clang-format-22 clang-tidy-22 opencl-c-headers; }
need_mpi() { need_system mpirun openmpi-bin; }
need_browser() { need_system chromium chromium; }
need_fuzz_tools() { need_system clang++-22 clang-22 libclang-rt-22-dev; }

# need_python_packages FILE. A copy of the file in the environment records that it was installed.
need_python_packages() {
  local record=$venv/installed-$(cksum <"$1" | cut -d ' ' -f 1).txt
  [[ ! -f $record ]] || return 0
  say "installing ${1#"$root"/} in .deps/venv"
  "$venv/bin/python" -m pip install --quiet --requirement "$@" >&2
  cp "$1" "$record"
}

need_python() {
  need_system python3 python3 python3-dev python3-venv
  "$venv/bin/python" -c 'import pip' 2>/dev/null || python3 -m venv --clear "$venv"
}

need_python_tools() {
  need_python
  need_python_packages "$root/scripts/requirements.txt"
  need_python_packages "$root/scripts/requirements-models.txt" --no-deps
}

# need_conda_packages PREFIX PACKAGES...: fails if there is no client to install them with.
need_conda_packages() {
  local client prefix=$1 record=$1/installed.txt
  shift
  [[ $(cat "$record" 2>/dev/null) != "$*" ]] || return 0
  for client in micromamba mamba conda; do
    has "$client" || continue
    say "installing with $client in ${prefix#"$root"/}: $*"
    rm -rf "$prefix"
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return 1
    echo "$*" >"$record"
    return 0
  done
  return 1
}

has_gpu() { compgen -G '/dev/dri/renderD*' >/dev/null || [[ -e /dev/nvidiactl ]]; }

# Two tests see Debian 12's lavapipe refused. It is large, so only CI installs it.
use_old_lavapipe() {
  [[ -z ${CI:-} ]] || need_system "" mesa-vulkan-drivers
  if [[ $(dpkg-query -W -f '${Version}' mesa-vulkan-drivers 2>/dev/null) == 22.* ]]; then
    export TREADLE_TEST_OLD_LAVAPIPE=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json
  fi
}

# Points the tests at wgpu-native, the SPIR-V tools and, on a machine with no GPU, lavapipe.
use_software_gpus() {
  if ! need_conda_packages "$gpu_prefix" "${conda_packages[@]}"; then
    say "lavapipe and wgpu-native are not installed, so the tests may skip the Vulkan and WebGPU devices."
    say "To get them, install micromamba, mamba or conda and run this again."
    return
  fi
  use_old_lavapipe
  export TREADLE_TEST_GPU_PREFIX=$gpu_prefix
  export TREADLE_WGPU_LIBRARY=${TREADLE_WGPU_LIBRARY:-$gpu_prefix/lib/libwgpu_native.so}
  export VK_ADD_LAYER_PATH=$gpu_prefix/share/vulkan/explicit_layer.d
  export PATH=$PATH:$gpu_prefix/bin
  has_gpu || export VK_DRIVER_FILES=${VK_DRIVER_FILES:-$(echo "$gpu_prefix"/share/vulkan/icd.d/lvp_icd.*.json)}
}

# The compilers of AMD and Intel, Clang for Metal's syntax, and PoCL to run Level Zero's kernels.
need_vendor_tools() {
  need_system "ocloc clang-22" intel-opencl-icd opencl-c-headers clang-22
  need_conda_packages "$deps/vendors" hip-runtime-amd=6.3.3 pocl-cpu=7.1 || die "hiprtc and PoCL could not be installed"
  export TREADLE_TEST_VENDOR_PREFIX=$deps/vendors
}
