// The statements by which a kernel speaks to the application: on a CPU through the HostApi, and on
// a GPU through its log.
#include "Backends/Llvm/Emit/DeviceLog.h"
#include "Backends/Llvm/Emit/Statements.h"
#include "Support/Fail.h"

namespace heddle::codegen {

using namespace ir;

void FunctionEmitter::emit_require(const Require &require, const Location &location) {
  auto values = llvm::map_to_vector<4>(require.values, [&](auto &e) { return exprs.scalar(e); });
  llvm::Value *condition = exprs.scalar(require.condition);
  int64_t site = unit_.add_site(location, require.message);
  log_ ? log_->require(condition, site) : host.require(condition, site, values);
}

void FunctionEmitter::emit_call_out(const CallOut &call, const Location &location) {
  VectorParts words;
  for (const Expr &value : call.values) {
    if (!call.function) words.push_back(b.getInt64(uint64_t(value.dtype())));
    words.push_back(b.to_integer(exprs.scalar(value), 64));
  }
  if (!call.function) {
    int64_t site = unit_.add_site(location, call.format);
    return log_ ? log_->print(site, words) : host.print(site, words);
  }
  if (b.chip.is_gpu()) internal_error("a call_host is in a GPU's kernel");
  llvm::Value *result = host.call_application(*call.function, words);
  if (call.variable)
    exprs.bind(call.variable, {b.from_integer(result, b.type_of(call.variable.dtype()))});
}

} // namespace heddle::codegen
