#include "Backends/Backend.h"

#include "Backends/HostCode.h"
#include "Backends/Llvm/Amdgpu/Amdgpu.h"
#include "Backends/Llvm/Nvptx/Nvptx.h"
#include "Backends/Llvm/X86/X86.h"
#include "Backends/OpenClC/OpenClC.h"
#include "IR/Kernels.h"
#include "Support/Fail.h"
#include "Target/Families.h"

namespace heddle::codegen {
namespace {

struct Row {
  const Family *family;
  const Backend *backend;
};

std::vector<Row> &backends() {
  // Never destroyed: another thread may be compiling while the process exits.
  static auto &table = *new std::vector<Row>{
      {&x86_family, &x86_backend()},
      {&nvidia_family, &nvptx_backend()},
      {&amd_family, &amdgpu_backend()},
      {&opencl_family, &opencl_c_backend()},
  };
  return table;
}

std::vector<detail::DeviceImage::Kernel> describe_kernels(const Function &function) {
  std::vector<detail::DeviceImage::Kernel> kernels;
  for (const ir::Stmt *stmt : ir::kernels_of(function)) {
    const ir::KernelSignature &signature = signature_of(stmt->get<ir::Launch>());
    std::vector<detail::ParameterKind> kinds;
    for (const ir::KernelParameter &parameter : parameters_of(signature))
      kinds.push_back(parameter.kind == ir::KernelParameter::Kind::Address
                          ? detail::ParameterKind::Address
                          : detail::ParameterKind::Scalar);
    kernels.push_back({ir::kernel_symbol(kernels.size()), std::move(kinds),
                       signature.is_shared_dynamic, stmt->location()});
  }
  return kernels;
}

std::vector<detail::DeviceImage::Table> describe_tables(const Function &function) {
  std::unordered_map<ir::Memory, std::vector<detail::DeviceImage::Table::Use>> uses;
  for (int64_t kernel = 0; const ir::Stmt *stmt : ir::kernels_of(function)) {
    for (int64_t k = 0;
         const auto &parameter : parameters_of(signature_of(stmt->get<ir::Launch>())))
      uses[parameter.memory].push_back({kernel, k++});
    ++kernel;
  }
  std::vector<detail::DeviceImage::Table> tables;
  for (const ir::Table &table : function.interface()->tables)
    if (auto found = uses.find(table.memory); found != uses.end())
      tables.push_back({*table.bytes, std::move(found->second)});
  return tables;
}

} // namespace

const Backend &backend_for(const Target &target) {
  for (auto [family, backend] : backends())
    if (family == Chip::of(target).family) return *backend;
  fail({}, "there is no back end for ", target.name());
}

void register_backend(const Family &family, const Backend &backend) {
  backends().push_back({&family, &backend});
}

Objects generate(const Request &request, const Observer &observe) {
  const Backend &backend = backend_for(request.target);
  Objects objects = compile_host(request, observe);
  objects.requirements = backend.requirements(request);
  objects.image.kernels = describe_kernels(request.function);
  if (objects.image.kernels.empty()) return objects;
  objects.image.tables = describe_tables(request.function);
  Observer observe_kernels;
  if (observe)
    observe_kernels = [&](std::string_view suffix, const std::function<std::string()> &make) {
      observe(concat("device.", suffix), make);
    };
  objects.image.bytes = backend.compile_kernels(request, observe_kernels);
  if (observe) observe("image", [&] { return objects.image.bytes; });
  return objects;
}

} // namespace heddle::codegen
