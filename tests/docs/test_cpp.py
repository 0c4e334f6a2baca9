"""The snippets in C and C++ become the functions of one program, so even those that need a GPU are compiled."""

import re
import subprocess

import pytest

from tests.docs.snippets import ROOT, Setting, snippets_in

SNIPPETS = snippets_in("cpp") | {f"{name}-in-c": code for name, code in snippets_in("c").items()}

# It shows the inside of the library.
NOT_FOR_USERS = {"onnx-4"}

START = """
#include <cassert>
#include <cmath>
#include <fstream>
#include <iostream>
#include <stop_token>

using namespace treadle;

Tensor filled(const Device& on, int count, float value) { return Tensor(std::vector(count, value), {count}).to(on); }
bool is_near(float a, float b) { return std::abs(a - b) < 1e-5; }
void* address_of(const Tensor& tensor) { return const_cast<void*>(tensor.data()); }

Kernel doubling(const Device& device) {
  return Kernel(device, "doubling", {.workgroups = 1}, [](const kernel::Builder& k) {
    k.global(0, DType::f32, 256).store(k.local_index(), k.global(0, DType::f32, 256).load(k.local_index()) * 2);
  });
}
"""
DEVICE = 'const Device device("cuda");'
ENCODER = (
    'auto model = Model::load("encoder.onnx", {.device = "cuda"}); const auto inputs = load_tensors("inputs.npz");'
)
ON_CUDA = DEVICE + "const Tensor memory = filled(device, 4096, 1), out = filled(device, 4096, 1); device.synchronize();"
SOFTMAX_ENDS_HIGH = 'assert(outputs.at("last_hidden_state").to_vector<float>().back() > 0.6);'

SETTINGS = {
    "README-1": Setting(
        'const Tensor ids = load_tensor("ids.npy"), mask = load_tensor("mask.npy");', SOFTMAX_ENDS_HIGH
    ),
    "arrays-1": Setting(
        "const std::vector<float> values{1, 5, 3, 1}; const int rows = 2, columns = 2;",
        "assert(is_near(first_row[0], -1) && is_near(first_row[1], 1));",
    ),
    "blas-1": Setting(
        ON_CUDA + "void *a_pointer = address_of(memory), *b_pointer = a_pointer, *c_pointer = address_of(out);"
        "CUstream_st* my_stream = nullptr;"
        "const int m = 8, n = 8, k = 8, lda = 8, ldb = 8, ldc = 8, count = 2, stride_b = 64, stride_c = 64;",
        "stream.synchronize(); assert(out.to_vector<float>()[127] == 8);",
        needs="cuda",
    ),
    "c-1-in-c": Setting(
        "const float pixels[64] = {};", "float sum = 0; for (float p : values) sum += p; assert(is_near(sum, 1));"
    ),
    "kernels-1": Setting(
        DEVICE + "const Tensor x = filled(device, 999, 4), y = filled(device, 999, 1);",
        "assert(y.to_vector<float>().back() == 3);",
    ),
    "kernels-2": Setting(
        DEVICE + 'std::ifstream file("blur.ptx"); const std::string ptx_text(std::istreambuf_iterator<char>(file), {});'
        "const Tensor image = filled(device, 4, 0), result = filled(device, 4, 0);",
        "assert(result.to_vector<float>()[0] == 1.5);",
        needs="cuda",
    ),
    "kernels-3": Setting(
        DEVICE + "const Tensor x = filled(device, 256, 4); const Kernel scale = doubling(device);",
        "assert(seconds > 0 && x.to_vector<float>()[0] == 8);",
    ),
    "kernels-4": Setting(
        ON_CUDA + "CUstream_st* stream = nullptr; void* pointer = address_of(memory); const int rows = 4, columns = 8;",
        "assert(input.to_vector<float>() == std::vector<float>(32, 1));",
        needs="cuda",
    ),
    "language-models-1": Setting(needs="full"),
    "onnx-1": Setting(after=SOFTMAX_ENDS_HIGH + 'assert(load_tensor("hidden.npy").shape() == Shape({2, 6}));'),
    "onnx-2": Setting(
        ENCODER + "std::stop_source source; source.request_stop(); const auto stop_token = source.get_token(); try {",
        "assert(false); } catch (const Cancelled&) {} const auto outputs = model.run(inputs);" + SOFTMAX_ENDS_HIGH,
    ),
    "onnx-3": Setting('auto model = Model::load("splitter.onnx");', 'assert(words[1] == "b");'),
    "packages-1": Setting(
        'assert(std::system("treadle package export AveragePool --output pool") == 0);'
        "const Tensor x(std::vector<float>(25, 2), {1, 1, 5, 5});",
        "assert(is_near(y.to_vector<float>().at(8), 2));",
        needs="webgpu",
        changes={'"webgpu-kernels/ai.onnx.AveragePool", {.version = 1}': '"./pool"'},
    ),
    "primitives-1": Setting(
        DEVICE + "const Tensor out = filled(device, 256, 0);"
        'Kernel(device, "teams", {.workgroups = 1}, [](const kernel::Builder& k) {'
        "const kernel::Value count = k.value(DType::i32, 2), neighbour = k.value(DType::i32, k.local_index());"
        "const kernel::Value distance = -neighbour;",
        "k.global(0, DType::f32, 256).store(k.local_index(), place * 1000 + value); }).launch({out});"
        "assert(out.to_vector<float>()[33] == 66062);",
    ),
    "tuning-1": Setting(ENCODER, changes={"seconds = 120": "seconds = 2"}),
    "tuning-2": Setting(
        DEVICE + "const Tensor image = filled(device, 256, 3), blurred = filled(device, 256, 0);"
        "const auto make_blur = [](const Device& on, int rows) {"
        '  return Kernel(on, "blur", {.workgroups = rows, .workgroup_size = 256 / rows}, [](const kernel::Builder& k) {'
        "    k.global(1, DType::f32, 256).store(k.global_index(), k.global(0, DType::f32, 256).load(k.global_index()));"
        "  }); };",
        "assert(launch()[0].to_vector<float>().back() == 3);",
    ),
}


@pytest.fixture(scope="module")
def program(build, best, tmp_path_factory):
    headers = [f"#include <treadle/{header.name}>" for header in sorted(ROOT.glob("include/treadle/*.h"))]
    lines = [*headers, "#include <treadle/kernel/collectives.h>", START]
    for number, (name, setting) in enumerate(SETTINGS.items()):
        code = setting.adapt(SNIPPETS[name])
        includes = re.findall(r"^#include.*\n", code, re.MULTILINE)
        body = re.sub(r"^#include.*\n", "", code, flags=re.MULTILINE)
        lines += [*includes, f"void snippet{number}() {{", setting.before, body, setting.after, "}"]
    calls = [f'if (std::string(words[1]) == "{name}") return snippet{i}(), 0;' for i, name in enumerate(SETTINGS)]
    lines += ["int main(int, char** words) {", *calls, "return 1; }"]

    path = tmp_path_factory.mktemp("snippets") / "program"
    path.with_suffix(".cpp").write_text("\n".join(lines).replace('"cuda"', f'"{best}"'))
    libraries = ["-L", build / "lib", "-ltreadle", "-Xlinker", "-rpath", "-Xlinker", build / "lib"]
    subprocess.run(["c++", "-std=c++20", "-I", ROOT / "include", f"{path}.cpp", "-o", path, *libraries], check=True)
    return path


def test_every_snippet_has_a_setting():
    assert SETTINGS.keys() | NOT_FOR_USERS == SNIPPETS.keys()


@pytest.mark.parametrize("name", SETTINGS)
def test_snippet(name, program, run, request):
    SETTINGS[name].require(request)
    run(program, name)


def test_the_examples_run(run, build):
    run(build / "bin/own_kernel")
