// The smallest back end: it translates what vector add needs into the format of Program.h, and
// refuses everything else. docs/internals/backends.md goes through it.
#include "Skeleton/Backend.h"

#include "Backends/Backend.h"
#include "IR/Kernels.h"
#include "IR/OpTable.h"
#include "Skeleton/Program.h"
#include "Support/Fail.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace heddle::skeleton {
namespace {

using namespace ir;

class KernelWriter {
public:
  explicit KernelWriter(const Launch &launch) {
    for (const Expr &coordinate : launch.variables) registers_[coordinate] = next_register_++;
    for (const KernelParameter &parameter : parameters_of(signature_of(launch))) {
      if (parameter.kind == KernelParameter::Kind::Scalar)
        registers_[parameter.variable] = next_register_;
      if (parameter.kind == KernelParameter::Kind::Address)
        arrays_[parameter.memory] = next_register_ - first_parameter_register;
      ++next_register_;
    }
    for (const KernelArray &array : signature_of(launch).arrays)
      if (array.strides != KernelArray::Strides{1} || array.memory.type() != f32)
        arrays_.erase(array.memory);
  }

  std::string write(const Block &block) {
    for (const Stmt &stmt : block) write(stmt);
    return std::exchange(text_, {});
  }

private:
  void write(const Stmt &stmt) {
    location_ = stmt.location();
    if (const auto *let = stmt.as<Let>()) {
      registers_[let->variable] = value(let->value);
    } else if (const auto *load = stmt.as<Load>(); load && !load->mask) {
      registers_[load->variable] = next_register_++;
      access("load.f32", registers_[load->variable], load->memory, load->indices);
    } else if (const auto *store = stmt.as<Store>(); store && !store->mask) {
      access("store.f32", value(store->value), store->memory, store->indices);
    } else if (const auto *branch = stmt.as<If>(); branch && branch->else_body.empty()) {
      uint64_t condition = value(branch->condition);
      // The body gets a copy of the writer, since the code after it must not reuse its values.
      KernelWriter inner = *this;
      inner.text_.clear();
      std::string body = inner.write(branch->then_body);
      instruction("unless", condition, std::ranges::count(body, '\n'), 0);
      text_ += body;
    } else {
      refuse("this statement");
    }
  }

  void access(std::string_view name, uint64_t r, const Memory &memory, const Exprs &indices) {
    if (!arrays_.contains(memory)) refuse("an array that is not a dense vector of f32");
    instruction(name, r, arrays_[memory], value(indices[0]));
  }

  /// The register that holds the expression. An expression is a DAG, so each node is written once.
  uint64_t value(const Expr &e) {
    if (auto known = registers_.find(e); known != registers_.end()) return known->second;
    if (e.kind() == ExprKind::Variable) refuse(concat("the variable ", quote(e.name())));
    uint64_t result = next_register_++;
    if (e.kind() == ExprKind::Constant) {
      instruction("constant", result, e.bits(), 0);
    } else {
      std::string name = concat(info(e.op()).name, '.', e[0].dtype());
      if (!operations.contains(name)) refuse(name);
      uint64_t left = value(e[0]);
      instruction(name, result, left, value(e[1]));
    }
    return registers_[e] = result;
  }

  void instruction(std::string_view name, uint64_t r, uint64_t a, uint64_t b) {
    text_ += concat(name, ' ', r, ' ', a, ' ', b, '\n');
  }

  [[noreturn]] void refuse(std::string_view what) const {
    fail(location_, "the skeleton back end cannot compile ", what);
  }

  std::unordered_map<Expr, uint64_t> registers_;
  std::unordered_map<Memory, uint64_t> arrays_; ///< The number of each one's parameter.
  uint64_t next_register_ = 0;
  Location location_;
  std::string text_;
};

class SkeletonBackend final : public codegen::Backend {
  /// The pass runner adds any other pass that these need.
  Pipeline pipeline() const override {
    return parse_pipeline("lower-intrin,make-grids,simplify,hoist-to-host,outline-kernels");
  }

  std::string compile_kernels(const codegen::Request &request,
                              const codegen::Observer &) const override {
    std::string image;
    size_t index = 0;
    for (const Stmt *kernel : kernels_of(request.function)) {
      const Launch &launch = kernel->get<Launch>();
      image += concat(kernel_symbol(index++), '\n', KernelWriter(launch).write(launch.body), '\n');
    }
    return image;
  }

  std::string listing(const codegen::Request &request, codegen::Listing form) const override {
    return form == codegen::Listing::Assembly ? compile_kernels(request, {}) : "";
  }
};

extern const Family family;
const Chip chips[] = {{.family = &family, .name = "v1"}};
const Family family = {.prefix = "skeleton", .is_gpu = true, .chips = chips};

} // namespace

Target register_backend() {
  static const SkeletonBackend backend;
  detail::add_family(family);
  codegen::register_backend(family, backend);
  return chips[0].target();
}

} // namespace heddle::skeleton
