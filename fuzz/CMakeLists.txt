# A project of its own, since libFuzzer needs Clang, and each target compiles only the sources that it uses.
cmake_minimum_required(VERSION 3.25)
project(treadle_fuzz LANGUAGES CXX)
include(Targets.cmake)

treadle_fuzz_target(array_reader SOURCES formats/array formats/inflate formats/npy* formats/utf8 formats/zip SEEDS tests/formats/data/*.np?)
treadle_fuzz_target(onnx_reader SOURCES formats/array onnx/file/* SEEDS tests/onnx/cases/*/model.onnx tests/onnx/cases/if-*/*/*.pb)
