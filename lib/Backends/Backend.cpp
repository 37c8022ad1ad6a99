#include "Backends/Backend.h"

#include "Backends/HostCode.h"
#include "Backends/Llvm/Amdgpu/Amdgpu.h"
#include "Backends/Llvm/Nvptx/Nvptx.h"
#include "Backends/Llvm/X86/X86.h"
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
  };
  return table;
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
  Objects objects = compile_host(request, observe);
  if (objects.image.kernels.empty()) return objects;
  Observer observe_kernels;
  if (observe)
    observe_kernels = [&](std::string_view suffix, std::string_view bytes) {
      observe(concat("device.", suffix), bytes);
    };
  objects.image.bytes = backend_for(request.target).compile_kernels(request, observe_kernels);
  if (observe) observe("image", objects.image.bytes);
  return objects;
}

} // namespace heddle::codegen
