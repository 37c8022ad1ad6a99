#include "Skeleton/Program.h"

#include "Support/Fail.h"

#include <cstring>
#include <numeric>
#include <sstream>
#include <vector>

namespace heddle::skeleton {
namespace {

struct Instruction {
  std::string name;
  uint64_t r = 0, a = 0, b = 0;
};

std::vector<Instruction> read_kernel(std::string_view image, std::string_view symbol) {
  size_t start = image.find(concat(symbol, '\n'));
  if (start == std::string_view::npos) fail({}, "the image has no kernel ", quote(symbol));
  start += symbol.size();
  std::istringstream text(std::string(image.substr(start, image.find("\n\n", start) - start)));
  std::vector<Instruction> code;
  for (Instruction next; text >> next.name >> next.r >> next.a >> next.b;) code.push_back(next);
  return code;
}

std::byte *element(const Argument &array, uint64_t index) {
  uint64_t offset = array.word + index * sizeof(float);
  if (offset >= array.buffer.size() || array.buffer.size() - offset < sizeof(float))
    fail({}, "a kernel's access is outside its buffer");
  return &array.buffer[offset];
}

void run_thread(std::span<const Instruction> code, std::map<uint64_t, uint64_t> registers,
                std::span<const Argument> arguments) {
  for (size_t next = 0; next < code.size();) {
    const auto &[name, r, a, b] = code[next++];
    if (name == "constant")
      registers[r] = a;
    else if (name == "unless")
      next += registers[r] ? 0 : a;
    else if (name == "load.f32")
      std::memcpy(&registers[r], element(arguments[a], registers[b]), sizeof(float));
    else if (name == "store.f32")
      std::memcpy(element(arguments[a], registers[b]), &registers[r], sizeof(float));
    else
      registers[r] = operations.at(name)(registers[a], registers[b]);
  }
}

} // namespace

void run_kernel(std::string_view image, std::string_view symbol,
                std::span<const int64_t, 6> extents, std::span<const Argument> arguments) {
  std::vector<Instruction> code = read_kernel(image, symbol);
  std::map<uint64_t, uint64_t> registers;
  for (size_t i = 0; i < arguments.size(); ++i)
    registers[first_parameter_register + i] = arguments[i].word;
  int64_t threads = std::reduce(extents.begin(), extents.end(), int64_t(1), std::multiplies());
  for (int64_t thread = 0; thread < threads; ++thread) {
    int64_t rest = thread;
    for (size_t axis = 0; axis < extents.size(); rest /= extents[axis++])
      registers[axis] = rest % extents[axis];
    run_thread(code, registers, arguments);
  }
}

} // namespace heddle::skeleton
