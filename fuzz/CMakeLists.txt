# A project of its own, since libFuzzer needs Clang, and each target compiles only the sources that it uses.
cmake_minimum_required(VERSION 3.25)
project(treadle_fuzz LANGUAGES CXX)
include(Targets.cmake)

treadle_fuzz_target(array_reader SOURCES formats/array formats/inflate formats/npy* formats/utf8 formats/zip SEEDS tests/formats/data/*.np?)
treadle_fuzz_target(matrix_market_reader SOURCES formats/gzip formats/inflate formats/matrix_market SEEDS fuzz/seeds/*.mtx*)
treadle_fuzz_target(onnx_reader SOURCES formats/array onnx/file/* SEEDS tests/onnx/cases/*/model.onnx tests/onnx/cases/if-*/*/*.pb)

file(GLOB_RECURSE jinja_sources CONFIGURE_DEPENDS ${root}/src/jinja/*.cpp)
add_library(jinja STATIC ${jinja_sources} ${root}/src/formats/utf8.cpp)
target_link_libraries(jinja PUBLIC base)

treadle_fuzz_target(template_parser SEEDS fuzz/seeds/*.jinja tests/package/data/*/*.jinja)
treadle_fuzz_target(manifest_parser
  SOURCES device/webgpu/wgsl_words package/contents package/files/* package/manifest/* package/call/call
          package/call/environment package/call/plan package/call/profile package/call/request package/call/scalars
          package/call/selection package/call/wgsl_text
  SEEDS fuzz/seeds/*.manifest tests/package/data/*/m*.json)
treadle_fuzz_target(safetensors_reader SOURCES formats/array formats/safetensors SEEDS fuzz/seeds/*.safetensors)
treadle_fuzz_target(tokenizer_reader
  SOURCES formats/regex formats/unicode llm/text/added_tokens llm/text/bpe llm/text/codec llm/text/stages
  SEEDS fuzz/seeds/*.tokenizer)
foreach(target manifest_parser safetensors_reader template_parser tokenizer_reader)
  target_link_libraries(${target} PRIVATE jinja)
endforeach()
