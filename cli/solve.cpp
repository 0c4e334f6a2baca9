#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <limits>
#include <map>

#include "command.h"
#include "json.h"
#include "terminal.h"
#include "text.h"
#include "treadle/array.h"
#include "treadle/io.h"
#include "treadle/sparse.h"

namespace treadle::cli {
namespace {

struct SolveArguments {
  std::string matrix;
  std::string side = "ones";
  std::string method = "auto";
  std::string preconditioner = "auto";
  std::string precision = "auto";
  std::string output;
  std::string history;
  sparse::SolverOptions options;
  bool progress = false;
};

bool holds(const Tensor& flag) { return astype(flag, DType::i32).to_vector<int32_t>()[0] != 0; }

sparse::Matrix read_matrix(const SolveArguments& given, const Device& device) {
  const auto content = sparse::read_matrix_market(given.matrix, {.device = device});
  const sparse::Matrix a = content.index() == 0 ? std::get<sparse::Matrix>(content).to(sparse::Format::csr)
                                                : sparse::Matrix::from_dense(std::get<Tensor>(content));
  if (a.shape()[0] != a.shape()[1]) {
    throw InvalidArgument(given.matrix + ": expected a square matrix, got " + std::to_string(a.shape()[0]) + " x " +
                          std::to_string(a.shape()[1]));
  }
  return a;
}

Tensor read_side(const std::string& path, const sparse::Matrix& a) {
  if (path == "ones") return ones({a.shape()[0]}, {a.dtype(), a.device()});
  const Tensor b = [&] {
    const std::string kind = extension_of(path);
    if (kind == "npy" || kind == "npz" || kind == "pb") return asarray(load_tensor(path), {.device = a.device()});
    const auto content = sparse::read_matrix_market(path, {.device = a.device()});
    return content.index() == 0 ? std::get<sparse::Matrix>(content).dense() : std::get<Tensor>(content);
  }();
  if (b.size() != a.shape()[0] || b.shape().size() > 2 ||
      (b.shape().size() == 2 && b.shape()[0] > 1 && b.shape()[1] > 1))
    throw InvalidArgument(path + ": expected a vector of " + std::to_string(a.shape()[0]) + ", got " + describe(b));
  return reshape(b, {b.size()});
}

Tensor at_precision(const Tensor& x, const std::string& precision) {
  if (precision == "auto") return x;
  if (x.dtype() == DType::c64 || x.dtype() == DType::c128)
    return astype(x, precision == "f64" ? DType::c128 : DType::c64);
  return astype(x, precision == "f64" ? DType::f64 : DType::f32);
}

bool looks_positive_definite(const sparse::Matrix& a) {
  const sparse::Matrix difference = add(a, a.with_values(-conj(a.values())).transposed());
  const Tensor allowed = 1e-6 * linalg::vector_norm(a.values());
  return holds(all(real(a.diagonal()) > 0) & (linalg::vector_norm(difference.values()) <= allowed));
}

/// It fills as the logarithm of the residual nears that of the goal.
class ResidualBar {
 public:
  ResidualBar(double first, double goal) : first_(first), goal_(std::max(goal, first * 1e-16)) {}

  void operator()(int64_t iteration, double residual) {
    constexpr int width = 30;
    if (Clock::now() < next_drawing_) return;
    next_drawing_ = Clock::now() + std::chrono::milliseconds(100);
    const double share = std::log(first_ / residual) / std::log(first_ / goal_);
    const std::string filled(share > 0 ? static_cast<size_t>(std::min(share, 1.0) * width) : 0, '#');
    std::fprintf(stderr, "\r[%-*s] iteration %" PRId64 ", residual %.2e ", width, filled.c_str(), iteration, residual);
  }

 private:
  using Clock = std::chrono::steady_clock;

  double first_;
  double goal_;
  Clock::time_point next_drawing_;
};

void write_history(const std::string& path, const std::vector<double>& residuals) {
  std::ofstream file(path);
  file.precision(std::numeric_limits<double>::digits10);
  file << "iteration,residual\n";
  for (size_t i = 0; i < residuals.size(); ++i) file << i << ',' << residuals[i] << '\n';
  if (!file.flush()) throw FileError(path + ": cannot be written");
}

sparse::Solution run_method(SolveArguments& given, const sparse::Matrix& a, const Tensor& b, double size_of_b) {
  const std::map<std::string, sparse::Operator (*)(const sparse::Matrix&)> preconditioners{
      {"jacobi", sparse::jacobi}, {"ilu0", sparse::ilu0}, {"ic0", sparse::ic0}};
  if (given.method == "auto") given.method = looks_positive_definite(a) ? "cg" : "gmres";
  if (given.preconditioner == "auto") given.preconditioner = holds(all(not_equal(a.diagonal(), 0))) ? "jacobi" : "none";
  if (given.preconditioner != "none") given.options.preconditioner = preconditioners.at(given.preconditioner)(a);
  const bool draws = given.progress || is_terminal(stderr);
  if (draws)
    given.options.on_residual = ResidualBar(size_of_b, std::max(given.options.rtol * size_of_b, given.options.atol));
  const auto method = given.method == "cg" ? sparse::cg : given.method == "gmres" ? sparse::gmres : sparse::bicgstab;
  sparse::Solution solution = method(a, b, given.options);
  if (draws) std::fputs("\r\x1b[K", stderr);
  return solution;
}

Exit solve_system(SolveArguments given, const CommonOptions& common) {
  const std::string kind = extension_of(given.output);
  if (!given.output.empty() && kind != "mtx" && kind != "npy" && kind != "pb")
    throw InvalidArgument(given.output + ": the solution is written as .mtx, .npy or .pb");
  const sparse::Matrix read = read_matrix(given, Device(common.device));
  const sparse::Matrix a = read.with_values(at_precision(read.values(), given.precision));
  const Tensor b = at_precision(read_side(given.side, a), given.precision);
  const Tensor norm = linalg::vector_norm(b);
  const double size_of_b = norm.dtype() == DType::f64 ? norm.to_vector<double>()[0] : norm.to_vector<float>()[0];
  const sparse::Solution solution = run_method(given, a, b, size_of_b);

  if (!given.history.empty()) write_history(given.history, solution.history);
  if (kind == "mtx") {
    sparse::write_matrix_market(given.output, solution.x);
  } else if (!given.output.empty()) {
    save_tensor(given.output, solution.x);
  }
  const char* outcome = std::array{"converged", "reached the limit of rounding", "did not converge",
                                   "broke down"}[static_cast<size_t>(solution.outcome)];
  const int64_t iterations = std::ssize(solution.history) - 1;
  const double relative = size_of_b > 0 ? solution.residual / size_of_b : solution.residual;
  if (common.json) {
    Json::object({{"device", a.device().info().name},
                  {"rows", a.shape()[0]},
                  {"entries", a.values().size()},
                  {"method", given.method},
                  {"preconditioner", given.preconditioner},
                  {"outcome", outcome},
                  {"iterations", iterations},
                  {"relative_residual", relative}})
        .print();
  } else {
    std::printf("%" PRId64 " unknowns and %" PRId64 " entries on %s\n", a.shape()[0], a.values().size(),
                a.device().info().name.c_str());
    std::printf("%s with preconditioner %s %s: %" PRId64 " iterations, relative residual %.2e\n", given.method.c_str(),
                given.preconditioner.c_str(), outcome, iterations, relative);
  }
  return solution.outcome == sparse::Outcome::converged ? Exit::success : Exit::failure;
}

}  // namespace

Action solve(Arguments& arguments) {
  const auto given = std::make_shared<SolveArguments>();
  sparse::SolverOptions& options = given->options;
  const auto real_into = [](double& value) { return [&value](const std::string& text) { value = parse_real(text); }; };
  const auto size_into = [](auto& value) { return [&value](const std::string& text) { value = parse_size(text); }; };
  arguments.text("matrix", "FILE", given->matrix, "A Matrix Market file, gzipped or not");
  arguments.text("b", "FILE", given->side, "The right-hand side, as Matrix Market or .npy; by default all ones");
  arguments.choice("--method", {"auto", "cg", "bicgstab", "gmres"}, given->method,
                   "By default cg for a Hermitian matrix with a positive diagonal, and else gmres");
  arguments.choice("--preconditioner", {"auto", "none", "jacobi", "ilu0", "ic0"}, given->preconditioner,
                   "By default jacobi, unless the diagonal has a zero");
  arguments.choice("--precision", {"auto", "f32", "f64"}, given->precision, "By default f64 where the device has it");
  arguments.each("--rtol", "NUMBER", real_into(options.rtol), "The residual to reach, relative to b; by default 1e-5");
  arguments.each("--atol", "NUMBER", real_into(options.atol), "An absolute residual that will also do");
  arguments.each("--max-iterations", "N", size_into(options.max_iterations), "By default ten for each unknown");
  arguments.each("--restart", "N", size_into(options.restart), "The iterations in a cycle of gmres; by default 20");
  arguments.text("-o,--output", "FILE", given->output, "Write the solution, as .mtx, .npy or .pb");
  arguments.text("--history", "FILE", given->history, "Write each iteration's residual, as CSV");
  arguments.flag("--progress", given->progress, "Draw the progress bar even without a terminal");
  return [given](const CommonOptions& common) { return solve_system(*given, common); };
}

}  // namespace treadle::cli
