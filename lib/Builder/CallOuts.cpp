// `require`, `print` and `call_host`.
#include "Builder/Typing.h"
#include "IR/Make.h"
#include "Support/Limits.h"

namespace heddle {
namespace {

using detail::Call;

void check_count(const Call &call, size_t given, size_t wanted, std::string_view taker) {
  if (given != wanted)
    call.fail(taker, " takes ", wanted, wanted == 1 ? " value" : " values", ", but was given ",
              given);
  if (given > max_call_values)
    call.fail(taker, " takes ", given, " values; the limit is ", max_call_values);
}

} // namespace

void IRBuilder::require(Operand condition, std::string_view message) {
  Call call(*state_, condition.site());
  call.emit(ir::Require{as_condition(call, condition), std::string(message)});
}

void IRBuilder::print(std::string_view format, const std::vector<Operand> &values, Site site) {
  Call call(*state_, site);
  check_count(call, values.size(), count_blanks(format), concat("the format ", quote(format)));
  ir::CallOut node{.format = std::string(format)};
  for (const Operand &value : values) node.values.push_back(call.read(value).expr);
  call.emit(std::move(node));
}

Value IRBuilder::call_untyped(const detail::HostFunction &function, std::optional<DType> result,
                              std::initializer_list<DType> parameters,
                              const std::vector<Operand> &arguments, Site site) {
  Call call(*state_, site);
  if (!function.address) call.fail("call_host was given a null function");
  check_count(call, arguments.size(), parameters.size(), "after its context, the host function");
  std::vector<detail::HostFunction> &functions = state_->interface.host_functions;
  ir::CallOut node{.function = functions.size()};
  for (DType type : parameters)
    node.values.push_back(convert(call, call.read(arguments[node.values.size()]), type));
  if (result) node.variable = ir::make_variable("answer", *result);
  functions.push_back(function);
  call.emit(node);
  return result ? call.result(node.variable) : Value();
}

} // namespace heddle
