// OpenCL 1.2 has atomics on 32-bit integers, and an extension adds a few on 64-bit ones. Every
// other atomic is a loop that swaps the word which holds the element.
#include "Backends/OpenClC/Atomics.h"

#include "Backends/OpenClC/Operations.h"
#include "IR/Threads.h"

namespace heddle::codegen::clc {
namespace {

using ir::AtomicOp;

const char *builtin_suffix(AtomicOp op) {
  constexpr std::array names = {"load", "xchg", "cmpxchg", "add", "min", "max", "and", "or", "xor"};
  return names[size_t(op)];
}

class AtomicWriter {
public:
  AtomicWriter(Helpers &helpers, AtomicOp op, DType type, std::string_view space)
      : helpers_(helpers), op_(op), type_(type), word_(bits(type) == 64 ? u64 : u32),
        space_(concat("__", space)) {}

  std::string write(const std::string &name) {
    if (space_ == "__private")
      write_plain();
    else if (is_built_in())
      write_builtin();
    else
      write_loop();
    const char *value = type_name(type_);
    return concat("\nstatic ", value, ' ', name, space_ == "__private" ? "(volatile " : "(", space_,
                  ' ', stored_type_name(type_), " *element",
                  op_ == AtomicOp::CompareExchange ? concat(", ", value, " expected") : "",
                  op_ != AtomicOp::Load ? concat(", ", value, " x") : "", ") {\n", body_.text(),
                  '}');
  }

private:
  bool is_built_in() const {
    if (bits(type_) < 32) return false;
    if (op_ <= AtomicOp::CompareExchange) return true;
    return is_integer(type_) && (bits(type_) == 32 || op_ == AtomicOp::Add);
  }

  Code builtin(AtomicOp op, const std::vector<Code> &arguments) const {
    // There is no atomic load, and a plain one would race.
    if (op == AtomicOp::Load) return builtin(AtomicOp::Add, {arguments[0], literal(word_, 0)});
    return call(concat(word_ == u64 ? "atom_" : "atomic_", builtin_suffix(op)), arguments);
  }

  Code word_pointer(const std::string &address) const {
    return {concat("(volatile ", space_, ' ', type_name(word_), " *)", address)};
  }
  Code encoded(const char *value) const { return to_word(word_, type_, {value}); }

  /// The new value of an element that holds `old`.
  Code updated() const {
    if (op_ < AtomicOp::Add) return {"x"};
    return operation(helpers_, ir::combiner_of(op_), type_, {{"old"}, {"x"}});
  }

  void return_if_unexpected() {
    if (op_ == AtomicOp::CompareExchange)
      body_.add("if (", infix(encoded("old"), "!=", encoded("expected")).text, ") return old;");
  }

  void write_plain() {
    body_.add(type_name(type_), " old = *element;");
    return_if_unexpected();
    if (op_ != AtomicOp::Load) body_.add("*element = ", updated().text, ';');
    body_.add("return old;");
  }

  void write_builtin() {
    if (op_ >= AtomicOp::Add)
      return body_.add("return ", builtin(op_, {{"element"}, {"x"}}).text, ';');
    std::vector arguments = {word_pointer("element")};
    if (op_ == AtomicOp::CompareExchange) arguments.push_back(encoded("expected"));
    if (op_ != AtomicOp::Load) arguments.push_back(encoded("x"));
    body_.add("return ", from_word(type_, builtin(op_, arguments)).text, ';');
  }

  void write_loop() {
    bool is_narrow = bits(type_) < 32;
    const char *word = type_name(word_);
    if (is_narrow) body_.add("uint byte = (uintptr_t)element % 4, shift = 8 * byte;");
    std::string address = is_narrow ? concat("((", space_, " char *)element - byte)") : "element";
    body_.add("volatile ", space_, ' ', word, " *word = ", word_pointer(address).text, ';');
    body_.add(word, " seen = ", builtin(AtomicOp::Load, {{"word"}}).text, ';');
    Code old = from_word(type_, is_narrow ? Code{"seen >> shift", false} : Code{"seen"});
    if (op_ == AtomicOp::Load) return body_.add("return ", old.text, ';');

    body_.add("while (true) {");
    body_.indent(1);
    body_.add(type_name(type_), " old = ", old.text, ';');
    return_if_unexpected();
    body_.add(type_name(type_), " next = ", updated().text, ';');
    std::string replaced = encoded("next").text;
    if (is_narrow)
      replaced = concat("(seen & ~(", bits(type_) == 8 ? "0xffu" : "0xffffu", " << shift)) | ",
                        replaced, " << shift");
    body_.add(word, " before = seen, after = ", replaced, ';');
    body_.add("if (after == before) return old;");
    body_.add("seen = ", builtin(AtomicOp::CompareExchange, {{"word"}, {"before"}, {"after"}}).text,
              ';');
    body_.add("if (seen == before) return old;");
    body_.indent(-1);
    body_.add('}');
  }

  Helpers &helpers_;
  AtomicOp op_;
  DType type_, word_;
  std::string space_;
  Lines body_;
};

} // namespace

std::string atomic_function(Helpers &helpers, AtomicOp op, DType type, std::string_view space) {
  std::string name = concat(space, "_atomic_", builtin_suffix(op), '_', type);
  helpers.define(name, [&] { return AtomicWriter(helpers, op, type, space).write(name); });
  return name;
}

} // namespace heddle::codegen::clc
