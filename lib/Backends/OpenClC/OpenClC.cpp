#include "Backends/OpenClC/OpenClC.h"

#include "Backends/OpenClC/Extensions.h"
#include "Backends/OpenClC/KernelWriter.h"
#include "IR/Kernels.h"
#include "Target/Families.h"

namespace heddle::codegen {
namespace {

std::string write_program(const Request &request) {
  const ir::Interface &interface = *request.function.interface();
  std::vector<const ir::Stmt *> kernels = ir::kernels_of(request.function);
  if (kernels.empty()) return {};

  std::string text = concat("// The kernels of ", clc::identifier_part(interface.name),
                            ", in OpenCL C 1.2.\n#pragma OPENCL FP_CONTRACT OFF\n");
  for (const std::string &extension : clc::extensions_needed(request.function, request.target))
    if (extension.starts_with("cl_"))
      text += concat("#pragma OPENCL EXTENSION ", extension, " : enable\n");

  clc::Helpers helpers;
  ir::Ranges ranges(request.function);
  std::string definitions;
  for (size_t index = 0; index < kernels.size(); ++index)
    definitions += '\n' + clc::write_kernel(*kernels[index], ir::kernel_symbol(index),
                                            Chip::of(request.target), ranges, helpers);
  return concat(text, helpers.text(), definitions);
}

class OpenClC final : public Backend {
  ir::Pipeline pipeline() const override { return ir::gpu_pipeline(); }

  detail::Requirements requirements(const Request &request) const override {
    return {.target = request.target.name(),
            .extensions = clc::extensions_needed(request.function, request.target)};
  }

  std::string compile_kernels(const Request &request, const Observer &observe) const override {
    std::string program = write_program(request);
    if (observe) observe("cl", [&] { return program; });
    return program;
  }

  std::string listing(const Request &request, Listing form) const override {
    return form == Listing::Assembly ? write_program(request) : "";
  }
};

} // namespace

const Backend &opencl_c_backend() {
  static const OpenClC backend;
  return backend;
}

} // namespace heddle::codegen
