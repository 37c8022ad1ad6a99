#include "Launch.h"

#include "Nowhere.h"

#include <algorithm>
#include <chrono>

namespace heddle::run {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t fewest_runs = 3, max_runs = 1000;
constexpr auto time_budget = std::chrono::milliseconds(500);

Tensor starting_tensor(const Operand &operand, const Device &device) {
  DType type = operand.parameter.dtype;
  if (!operand.start) return Tensor::zeros(type, operand.shape, device, nowhere);
  Tensor host = Tensor::empty(type, operand.shape, Device::cpu(), nowhere);
  std::ranges::copy(operand.start->array.data, static_cast<char *>(host.data()));
  return host.to(device, nowhere);
}

std::vector<std::optional<Tensor>> upload(const std::vector<Operand> &operands,
                                          const Device &device) {
  std::vector<std::optional<Tensor>> tensors(operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    if (!operands[i].is_scalar()) tensors[i] = starting_tensor(operands[i], device);
  return tensors;
}

Arg number(const HostArray &scalar) {
  return with_type(scalar.dtype, [&]<class T>(T) { return Arg(from_bits<T>(scalar[0])); });
}

BoundKernel bind_operands(const Kernel &kernel, const std::vector<Operand> &operands,
                          const std::vector<std::optional<Tensor>> &tensors) {
  std::vector<Arg> args;
  args.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    args.push_back(tensors[i] ? Arg(*tensors[i]) : number(operands[i].start->array));
  return kernel.bind_all(args, nowhere);
}

} // namespace

Launch::Launch(const Kernel &kernel, const Device &device, const std::vector<Operand> &operands)
    : device_(device), operands_(operands), tensors_(upload(operands, device)),
      bound_(bind_operands(kernel, operands, tensors_)) {}

HostArray Launch::read(size_t operand) const {
  Tensor host = tensors_[operand]->to(Device::cpu(), nowhere);
  const auto *first = static_cast<const char *>(host.data());
  return {host.dtype(), host.shape(), {first, first + host.size() * bytes(host.dtype())}};
}

std::vector<double> Launch::time() const {
  // A kernel may read its outputs, so each run finds them as the first did. Otherwise a sort would
  // get sorted data, and one that appends would run off the end.
  std::vector<std::pair<Tensor, Tensor>> resets;
  for (size_t i = 0; i < operands_.size(); ++i)
    if (operands_[i].is_output())
      resets.emplace_back(starting_tensor(operands_[i], device_), *tensors_[i]);

  Stream stream = device_.create_stream(nowhere);
  std::vector<double> seconds;
  Clock::time_point deadline = Clock::now() + time_budget;
  while (seconds.size() < fewest_runs || (seconds.size() < max_runs && Clock::now() < deadline)) {
    for (const auto &[start, output] : resets) start.copy_to(output, stream, nowhere);
    seconds.push_back(time_once(stream));
  }
  std::ranges::sort(seconds);
  return seconds;
}

double Launch::time_once(const Stream &stream) const {
  if (stream.native()) {
    Event start = stream.record();
    bound_.launch(stream, nowhere);
    return stream.record().seconds_since(start, nowhere);
  }
  // On the host, a stream would add the time that its thread takes to wake.
  stream.synchronize();
  Clock::time_point start = Clock::now();
  bound_();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace heddle::run
