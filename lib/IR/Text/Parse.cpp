// Reads a function and its statements from the text form, which docs/text-form.md describes.
#include "IR/Text/Parse.h"

#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Text/ParseDeclaration.h"
#include "IR/Threads.h"
#include "IR/Verify/Verify.h"
#include "Support/ApiBoundary.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle::ir {
namespace {

Type loaded_type(const Memory &memory, const Exprs &indices, const Expr &mask) {
  Type type = memory.type();
  for (const Expr &index : indices) type.lanes = std::max(type.lanes, index.lanes());
  if (mask && !type.is_vector()) type.lanes = mask.lanes();
  return type;
}

class Parser {
public:
  Parser(std::string_view text, const Location &start) : in_(text, start), read_(in_) {}

  Function function() {
    version_line();
    auto interface = std::make_shared<Interface>();
    interface->location = in_.here();
    in_.expect("function");
    interface->name = in_.name();
    interface->lowered = in_.accept("lowered");
    if (interface->lowered && in_.accept("for")) interface->kernels_target = quoted("a target");
    in_.expect("{");
    while (next_line() && parse_declaration(in_, read_, *interface)) end_line();
    Block body = statements();
    interface->host_functions.resize(host_functions_);
    in_.skip_lines();
    if (!in_.at_end()) in_.fail_expected("the end of the text after the function");
    return {std::move(interface), std::move(body)};
  }

private:
  using Name = ExprParser::Name;

  void version_line() {
    in_.skip_lines();
    if (!in_.accept("heddle"))
      in_.fail_expected(concat("the version line, 'heddle ", text_version, "'"));
    Location at = in_.here();
    if (auto version = int64_t(read_.literal(i64)); version != text_version)
      fail(at, "this text is of version ", version, ", but this Heddle reads only version ",
           text_version);
    in_.skip_lines();
  }

  /// Reads on to the next declaration or statement. Gives false at the end of the block.
  bool next_line() {
    for (in_.skip_lines(); in_.peek() == '$'; in_.skip_lines()) {
      read_.define_abbreviation();
      end_line();
    }
    return in_.peek() != '}' && !in_.at_end();
  }

  void end_line() {
    if (in_.peek() != '\n' && in_.peek() != '}') in_.fail_expected("the end of the line");
  }

  Block block() {
    // The verifier would come too late to save the stack.
    if (++depth_ > max_block_depth) fail_nested_too_deep(in_.here());
    in_.expect("{");
    auto scope = read_.open_scope();
    Block body = statements();
    --depth_;
    return body;
  }

  /// Up to and including the closing brace.
  Block statements() {
    Block body;
    while (next_line()) {
      Location at = in_.here();
      body.push_back((this->*next_statement())(at));
      end_line();
    }
    in_.expect("}");
    return body;
  }

  using StatementReader = Stmt (Parser::*)(const Location &);

  StatementReader next_statement() {
    static constexpr Keyword<StatementReader> readers[] = {
        {"let", &Parser::let},
        {"load", &Parser::load},
        {"store", &Parser::store},
        {"local", &Parser::allocate<Scope::Local>},
        {"global", &Parser::allocate<Scope::Global>},
        {"shared", &Parser::allocate<Scope::Shared>},
        {"shared_dyn", &Parser::allocate<Scope::SharedDyn>},
        {"fragment", &Parser::allocate<Scope::Fragment>},
        {"prefetch", &Parser::prefetch},
        {"if", &Parser::branch},
        {"for", &Parser::counted_loop},
        {"loop", &Parser::just_a_block<While>},
        {"break", &Parser::jump<Break>},
        {"continue", &Parser::jump<Continue>},
        {"scope", &Parser::just_a_block<Scoped>},
        {"task", &Parser::task},
        {"launch", &Parser::launch},
        {"barrier", &Parser::barrier},
        {"atomic", &Parser::atomic},
        {"warp", &Parser::warp},
        {"require", &Parser::require},
        {"print", &Parser::print},
        {"call_host", &Parser::call_host},
        {"poll", &Parser::poll},
        {"wide", &Parser::wide_access},
        {"exit", &Parser::jump<Exit>},
        {"for_each", &Parser::for_each},
        {"accumulate", &Parser::accumulate},
        {"begin_tile", &Parser::tile_edge<BarrierKind::BeginTile>},
        {"end_tile", &Parser::tile_edge<BarrierKind::EndTile>},
    };
    if (++statements_ > max_statements)
      fail(in_.here(), "a function may have only ", max_statements, " statements");
    if (auto reader = in_.accept(readers)) return *reader;
    Location at = in_.here();
    if (Interface late; parse_declaration(in_, read_, late))
      fail(at, "sizes and parameters must be declared before the first statement");
    in_.fail_expected("a statement");
  }

  /// "x: f32 =", or "x =".
  std::pair<Name, std::optional<Type>> binding() {
    Name name = read_.name();
    std::optional<Type> type = in_.accept(":") ? std::optional(read_.type()) : std::nullopt;
    in_.expect("=");
    return {name, type};
  }

  Expr mask() { return in_.accept("mask") ? read_.expr() : Expr(); }

  Stmt let(const Location &at) {
    auto [name, type] = binding();
    Expr value = read_.expr();
    return {Let{read_.declare_variable(name, type.value_or(value.type())), value}, at};
  }

  Stmt load(const Location &at) {
    auto [name, type] = binding();
    Load node{.memory = read_.memory(), .indices = read_.subscript(), .mask = mask()};
    Type implied = loaded_type(node.memory, node.indices, node.mask);
    node.variable = read_.declare_variable(name, type.value_or(implied));
    return {std::move(node), at};
  }

  Stmt store(const Location &at) {
    Store node{.memory = read_.memory(), .indices = read_.subscript()};
    in_.expect("=");
    node.value = read_.expr();
    node.mask = mask();
    return {std::move(node), at};
  }

  template <Scope scope> Stmt allocate(const Location &at) {
    auto [memory, extents] = read_.array();
    return {Allocate{memory, scope, extents}, at};
  }

  Stmt prefetch(const Location &at) {
    Prefetch node{.memory = read_.memory(), .origin = read_.subscript()};
    in_.expect("shape");
    node.shape = read_.subscript();
    return {std::move(node), at};
  }

  Stmt branch(const Location &at) {
    If node{.condition = read_.expr(), .then_body = block()};
    if (in_.accept_below("else")) node.else_body = block();
    return {std::move(node), at};
  }

  Stmt counted_loop(const Location &at) {
    auto scope = read_.open_scope();
    For node = for_header();
    node.body = block();
    return {std::move(node), at};
  }

  // Headers are read out of line, so that each level of nesting takes little stack.
  [[gnu::noinline]] For for_header() {
    For node{.kind = Loop::Serial};
    Name name = read_.name();
    in_.expect("in");
    node.begin = read_.expr();
    in_.expect("..");
    node.end = read_.expr();
    DType type = node.begin.dtype() == i32 ? i32 : i64;
    node.step = in_.accept("step") ? read_.expr() : make_constant(type, 1);
    while (auto flag = in_.accept(loop_keywords)) node.kind = node.kind | *flag;
    node.reductions = reductions();
    node.variable = read_.declare_variable(name, type);
    return node;
  }

  std::vector<Reduction> reductions() {
    std::vector<Reduction> all;
    if (in_.accept("reduce"))
      read_.list("(", ")", [&] { all.push_back({read_.op(), read_.memory()}); });
    return all;
  }

  Stmt task(const Location &at) {
    auto scope = read_.open_scope();
    Task node = task_header();
    node.body = block();
    return {std::move(node), at};
  }

  [[gnu::noinline]] Task task_header() {
    Task node;
    Name first = read_.name();
    in_.expect("..");
    Name last = read_.name();
    in_.expect("of");
    node.count = read_.expr();
    in_.expect("grain");
    node.grain = read_.expr();
    node.first = read_.declare_variable(first, i64);
    node.last = read_.declare_variable(last, i64);
    return node;
  }

  Stmt launch(const Location &at) {
    auto scope = read_.open_scope();
    Launch node = launch_header();
    node.body = block();
    return {std::move(node), at};
  }

  [[gnu::noinline]] Launch launch_header() {
    Launch node;
    node.extents.fill(make_constant(i64, 1));
    std::array<std::optional<Name>, 6> names;
    for (const Keyword<Axis> &axes : axes_keywords) {
      if (!in_.accept(axes.word)) continue;
      size_t first = size_t(axes.value), next = first;
      read_.list("(", ")", [&] {
        if (next == first + 3) fail(in_.here(), "a launch has at most three axes of ", axes.word);
        names[next] = read_.name();
        in_.expect("in");
        node.extents[next++] = read_.expr();
      });
    }
    for (size_t i = 0; i < names.size(); ++i) {
      const std::optional<Name> &name = names[i];
      node.variables[i] =
          name ? read_.declare_variable(*name, i64) : make_variable(name_of(Axis(i)), i64);
    }
    node.thread = in_.accept("number") ? read_.declare_variable(read_.name(), i64)
                                       : make_variable("thread", i64);
    if (in_.accept("kernel")) node.kernel = signature();
    return node;
  }

  KernelSignature signature() {
    KernelSignature kernel;
    in_.expect("{");
    next_line();
    in_.expect("bounds");
    for (int64_t &bound : kernel.bounds) {
      in_.expect(&bound == kernel.bounds.data() ? "[" : ",");
      bound = int64_t(read_.literal(i64));
    }
    in_.expect("]");
    for (end_line(); next_line(); end_line()) {
      if (in_.accept("scalar"))
        expect_type(kernel.scalars.emplace_back(read_.expr()).type());
      else if (in_.accept("array"))
        kernel.arrays.push_back(kernel_array());
      else if (!kernel.shared_bytes && in_.accept("shared_bytes")) {
        kernel.shared_bytes = read_.expr();
        kernel.is_shared_dynamic = in_.accept("dynamic");
        in_.expect("offsets");
        kernel.shared_offsets = read_.subscript();
      } else if (!kernel.log && in_.accept("log"))
        kernel.log = kernel_log();
      else if (Location at = in_.here(); kernel.log && in_.accept("site"))
        kernel.log->sites.push_back({at, quoted("a message")});
      else
        in_.fail_expected("a parameter of the kernel");
    }
    in_.expect("}");
    if (!in_.accept_below("body")) in_.fail_expected("'body'");
    return kernel;
  }

  KernelArray kernel_array() {
    KernelArray array{read_.memory()};
    expect_type(array.memory.type());
    if (in_.accept("strides"))
      read_.list("[", "]", [&] {
        array.strides.emplace_back();
        if (!in_.accept("?")) array.strides.back() = int64_t(read_.literal(i64));
      });
    array.is_read_only = in_.accept("read_only");
    array.is_no_alias = in_.accept("no_alias");
    return array;
  }

  KernelLog kernel_log() {
    KernelLog log{read_.declare_memory(read_.name(), i64, 1)};
    for (Expr *variable : {&log.first_site, &log.ticket}) {
      in_.expect(",");
      *variable = read_.declare_variable(read_.name(), i64);
    }
    log.may_stop = in_.accept("may_stop");
    return log;
  }

  Stmt wide_access(const Location &at) {
    std::vector<Name> names;
    if (!in_.accept("store")) {
      in_.expect("load");
      do names.push_back(read_.name());
      while (in_.accept(","));
      in_.expect("=");
    }
    WideAccess node{.memory = read_.memory(), .indices = read_.subscript()};
    for (const Name &name : names)
      node.variables.push_back(read_.declare_variable(name, node.memory.type()));
    if (names.empty()) {
      in_.expect("=");
      do node.values.push_back(read_.expr());
      while (in_.accept(","));
    }
    return {std::move(node), at};
  }

  /// Reads the ": f32" that repeats the type of something declared earlier.
  void expect_type(Type type) {
    in_.expect(":");
    in_.expect(concat(type));
  }

  Stmt barrier(const Location &at) {
    if (in_.peek() == '\n' || in_.peek() == '}') return {Barrier{}, at};
    auto [name, type] = binding();
    in_.expect("any");
    Expr vote = read_.expr();
    return {Barrier{read_.declare_variable(name, type.value_or(boolean)), vote}, at};
  }

  Stmt atomic(const Location &at) {
    std::optional<std::pair<Name, std::optional<Type>>> bound;
    if (in_.peek() == '"' || in_.at_word_before(".:=")) bound = binding();
    std::optional<AtomicOp> op = in_.accept(atomic_keywords);
    if (!op) in_.fail_expected("an atomic operation, such as add");
    Atomic node{.op = *op, .memory = read_.memory(), .indices = read_.subscript()};
    if (op != AtomicOp::Load) {
      in_.expect(",");
      node.value = read_.expr();
    }
    if (op == AtomicOp::CompareExchange) {
      in_.expect("expected");
      node.expected = read_.expr();
    }
    node.mask = mask();
    Type implied =
        node.value ? node.value.type() : loaded_type(node.memory, node.indices, node.mask);
    if (bound)
      node.variable = read_.declare_variable(bound->first, bound->second.value_or(implied));
    return {std::move(node), at};
  }

  Stmt warp(const Location &at) {
    auto [name, type] = binding();
    std::optional<WarpOp> op = in_.accept(warp_keywords);
    if (!op) in_.fail_expected("a warp operation, such as shuffle");
    Warp node{.op = *op};
    if (op == WarpOp::Reduce) node.combiner = read_.op();
    node.value = read_.expr();
    if (is_shuffle(*op)) {
      in_.expect(",");
      node.operand = read_.expr();
    }
    node.mask = mask();
    Type implied = op == WarpOp::Ballot ? Type(u64) : node.value.type();
    node.variable = read_.declare_variable(name, type.value_or(implied));
    return {std::move(node), at};
  }

  Stmt require(const Location &at) {
    Require node{.condition = read_.expr()};
    node.is_deferred = in_.accept("deferred");
    in_.expect("else");
    node.is_bounds_check = in_.accept("out_of_bounds");
    node.message = quoted("a message");
    node.values = read_.subscript();
    return {std::move(node), at};
  }

  std::string quoted(std::string_view what) {
    if (in_.peek() != '"') in_.fail_expected(concat(what, " in double quotes"));
    return in_.name();
  }

  Stmt print(const Location &at) {
    CallOut node{.format = quoted("a format")};
    node.values = read_.subscript();
    return {std::move(node), at};
  }

  Stmt poll(const Location &at) {
    return {CallOut{.variable = read_.declare_variable(read_.name(), boolean)}, at};
  }

  Stmt call_host(const Location &at) {
    std::optional<std::pair<Name, std::optional<Type>>> bound;
    if (!is_digit(in_.peek())) bound = binding();
    Location number_at = in_.here();
    size_t number = read_.literal(u32);
    if (number >= max_statements) fail(number_at, "a host function's number is too large");
    host_functions_ = std::max(host_functions_, number + 1);
    CallOut node{.values = read_.subscript(), .function = number};
    if (!bound) return {std::move(node), at};
    const auto &[name, type] = *bound;
    if (!type) fail(name.location, "the result of a call_host needs a type");
    node.variable = read_.declare_variable(name, *type);
    return {std::move(node), at};
  }

  Stmt for_each(const Location &at) {
    auto scope = read_.open_scope();
    ForEach node = for_each_header();
    node.body = block();
    return {std::move(node), at};
  }

  [[gnu::noinline]] ForEach for_each_header() {
    ForEach node;
    std::vector<Name> names;
    read_.list("(", ")", [&] {
      names.push_back(read_.name());
      in_.expect("in");
      node.extents.push_back(read_.expr());
    });
    for (const Name &name : names) node.variables.push_back(read_.declare_variable(name, i64));
    return node;
  }

  Stmt accumulate(const Location &at) {
    Accumulate node{.kind = Loop::Serial};
    {
      auto scope = read_.open_scope();
      read_header(node);
      node.body = block();
    }
    if (!in_.accept_below("combine")) in_.fail_expected("'combine'");
    node.combine = block();
    return {std::move(node), at};
  }

  [[gnu::noinline]] void read_header(Accumulate &node) {
    Name name = read_.name();
    in_.expect("in");
    node.begin = read_.expr();
    in_.expect("..");
    node.end = read_.expr();
    while (auto flag = in_.accept(loop_keywords)) node.kind = node.kind | *flag;
    in_.expect("into");
    read_.list("(", ")", [&] {
      node.totals.push_back(read_.memory());
      in_.expect("from");
      node.terms.push_back(read_.memory());
    });
    node.reductions = reductions();
    node.variable = read_.declare_variable(name, i64);
  }

  template <BarrierKind kind> Stmt tile_edge(const Location &at) {
    return {Barrier{.kind = kind}, at};
  }
  template <class Node> Stmt just_a_block(const Location &at) { return {Node{block()}, at}; }
  template <class Node> Stmt jump(const Location &at) { return {Node{}, at}; }

  Scanner in_;
  ExprParser read_;
  int depth_ = 0;
  int64_t statements_ = 0;
  size_t host_functions_ = 0;
};

} // namespace

Function parse_at(std::string_view text, const Location &start) {
  if (text.size() > max_text_bytes)
    fail(start, "the text is longer than the limit of ", max_text_bytes, " bytes");
  Function function = Parser(text, start).function();
  verify(function);
  return function;
}

} // namespace heddle::ir

heddle::Function heddle::parse(std::string_view text, std::string_view file_name) {
  return at_api_boundary([&] { return ir::parse_at(text, Location(file_name, 1)); });
}
