#include "Operands.h"

#include "IR/Text/Spelling.h"
#include "Support/Fail.h"

#include <algorithm>
#include <set>

namespace heddle::run {
namespace {

/// One NAME=VALUE. Just one of the pointers is set.
struct Assignment {
  Size *size = nullptr;
  Operand *operand = nullptr;
  std::string name, value;
};

class CallReader {
public:
  explicit CallReader(const Signature &signature) : signature_(signature) {
    std::set<std::string> taken;
    auto unique = [&](const std::string &name) {
      std::string candidate = name;
      for (int suffix = 1; !taken.insert(candidate).second; ++suffix)
        candidate = concat(name, '.', suffix);
      return candidate;
    };
    for (const Signature::Size &size : signature.sizes)
      call_.sizes.push_back({unique(size.name), size.maximum});
    for (const Signature::Parameter &parameter : signature.parameters)
      call_.operands.push_back({unique(parameter.name), parameter});
  }

  Call read(const Options &options) && {
    for (std::string_view text : options.outputs) add_destination(split_output("-o", text));
    for (std::string_view text : options.arguments) add_argument(split(text));
    for (std::string_view text : options.expectations) add_golden(split_output("--expect", text));
    for (const Operand &operand : call_.operands)
      if (!operand.start && !operand.is_output())
        fail({}, "nothing is given for ", operand.declaration(), "; add ", operand.name,
             operand.is_scalar() ? "=NUMBER" : "=FILE", declarations());
    return std::move(call_);
  }

private:
  std::string declarations() const {
    std::string text;
    for (const Size &size : call_.sizes) text += concat("\n  size ", size.name);
    for (const Operand &operand : call_.operands) text += concat("\n  ", operand.declaration());
    return concat("\n", quote(signature_.name), " takes", text.empty() ? " nothing" : ":", text);
  }

  /// The longest name wins, since names and paths may both hold "=".
  Assignment split(std::string_view text) {
    for (size_t cut = text.size(); cut-- > 0;) {
      if (text[cut] != '=') continue;
      Assignment found{.name = std::string(text, 0, cut),
                       .value = std::string(text.substr(cut + 1))};
      for (Size &size : call_.sizes)
        if (size.name == found.name) found.size = &size;
      for (Operand &operand : call_.operands)
        if (operand.name == found.name) found.operand = &operand;
      if (found.size || found.operand) return found;
    }
    size_t cut = text.find('=');
    if (cut == std::string_view::npos)
      fail({}, "expected NAME=VALUE, not ", quote(text), declarations());
    fail({}, "the kernel has nothing named ", quote(text.substr(0, cut)), declarations());
  }

  Assignment split_output(std::string_view option, std::string_view text) {
    Assignment given = split(text);
    if (!given.operand || !given.operand->is_output())
      fail({}, option, " takes an output, and ", quote(given.name), " is not one", declarations());
    check_path(given);
    return given;
  }

  static void check_path(const Assignment &given) {
    if (!is_array_path(given.value))
      fail({}, given.operand->declaration(), " takes a file that ends in .npy or .bin, not ",
           quote(given.value));
  }

  static void add_argument(const Assignment &given) {
    if (given.size ? given.size->value.has_value() : given.operand->start.has_value())
      fail({}, quote(given.name), " is given twice");
    if (given.size) return set_size(*given.size, given.value);

    Operand &operand = *given.operand;
    if (operand.is_scalar() && !is_array_path(given.value)) return set_number(operand, given.value);
    check_path(given);
    operand.start = read_array(given.value, operand.parameter.dtype);
  }

  static void set_size(Size &size, const std::string &text) {
    std::optional<Bits> value = ir::read_literal(i64, text);
    if (!value || *value > Bits(size.maximum))
      fail({}, "size ", size.name, " takes an integer from 0 to ", size.maximum, ", not ",
           quote(text));
    size.value = int64_t(*value);
    size.origin = "on the command line";
  }

  static void set_number(Operand &operand, const std::string &text) {
    DType type = operand.parameter.dtype;
    if (std::optional<Bits> value = ir::read_literal(type, text)) {
      operand.start = {text, HostArray::scalar(type, *value)};
      return;
    }
    std::string wanted = type == boolean ? "true or false" : "a number within its type's range";
    if (is_integer(type))
      wanted = concat("an integer from ", number_text(type, lowest_bits(type)), " to ",
                      number_text(type, highest_bits(type)));
    fail({}, operand.declaration(), " takes ", wanted, ", not ", quote(text));
  }

  static void add_golden(const Assignment &given) {
    if (given.operand->golden) fail({}, "--expect names ", quote(given.name), " twice");
    given.operand->golden = read_array(given.value, given.operand->parameter.dtype);
  }

  void add_destination(const Assignment &given) {
    check_writable(given.value);
    std::error_code error;
    auto file = std::filesystem::weakly_canonical(std::filesystem::path(".") / given.value, error);
    if (!error && !destinations_.insert(file).second)
      fail({}, "-o names the file ", quote(given.value), " twice");
    given.operand->destinations.push_back(given.value);
  }

  const Signature &signature_;
  Call call_;
  std::set<std::filesystem::path> destinations_;
};

} // namespace

std::string Operand::declaration() const {
  if (is_scalar()) return concat("scalar ", name, ": ", parameter.dtype);
  std::vector<std::string_view> extents(parameter.shape.size());
  std::ranges::transform(parameter.shape, extents.begin(), &Signature::Dimension::text);
  return concat(is_output() ? "output " : "input ", name, ": ", parameter.dtype,
                bracketed(extents));
}

Call read_call(const Signature &signature, const Options &options) {
  return CallReader(signature).read(options);
}

} // namespace heddle::run
