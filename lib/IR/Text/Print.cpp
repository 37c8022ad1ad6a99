// Writes the text form, which docs/text-form.md describes.
#include "IR/Text/Print.h"

#include "IR/Kernels.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Text/Spelling.h"
#include "IR/Walk.h"
#include "Support/ApiBoundary.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include <unordered_map>
#include <utility>

namespace heddle::ir {
namespace {

/// What stands before an operation's operands.
std::string head_of(const Expr &operation) {
  const OpInfo &op = info(operation.op());
  return op.names_its_type() ? concat(op.name, '<', operation.type(), '>') : std::string(op.name);
}

class Printer {
public:
  std::string print(const Function &function) {
    const Interface &interface = *function.interface();
    for (const Parameter &parameter : interface.parameters)
      for (const Expr &extent : parameter.extents) count_use(extent);
    walk(function.body(),
         [&](const Stmt &stmt) { for_each_use(stmt, [&](const Expr &e) { count_use(e); }); });

    line("heddle ", text_version);
    put("function ", spell_name(interface.name), interface.lowered ? " lowered" : "");
    if (!interface.kernels_target.empty()) put(" for ", quote(interface.kernels_target, '"'));
    line(" {");
    ++indent_;
    for (const Size &size : interface.sizes) declare(size);
    for (const Parameter &parameter : interface.parameters) declare(parameter);
    for (const Table &table : interface.tables) declare(table);
    if (interface.warp_size) line("warp_size ", interface.warp_size);
    if (interface.on_gpu) line("on_gpu ", interface.on_gpu);
    --indent_;
    if (!interface.parameters.empty() && !function.body().empty()) line();
    block(function.body());
    line('}');
    return std::move(text_);
  }

private:
  struct Sharing {
    int uses = 0;
    int abbreviation = 0; ///< 0 until it is printed.
  };

  void count_use(const Expr &e) {
    if (is_constant(e) || ++sharing_[e.get()].uses > 1) return;
    for (const Expr &operand : e.operands()) count_use(operand);
  }

  bool is_used(const Expr &variable) const { return sharing_.contains(variable.get()); }

  /// Adds the parts to the current line, from left to right.
  template <class... Parts> void put(const Parts &...parts) { (put_one(parts), ...); }

  /// Ends the current line with these parts.
  template <class... Parts> void line(const Parts &...parts) {
    put(parts...);
    text_.append(2 * size_t(indent_), ' ').append(line_).push_back('\n');
    line_.clear();
  }

  template <class Part> void put_one(const Part &part) { line_ += concat(part); }

  void put_one(const Memory &memory) { put_symbol(memory.get(), memory.name()); }

  void put_one(const Exprs &exprs) {
    for (const Expr &e : exprs) put(&e == exprs.data() ? "" : ", ", e);
  }

  void put_one(const Expr &e) {
    switch (e.kind()) {
    case ExprKind::Constant: return put_constant(e.dtype(), e.bits());
    case ExprKind::Variable: return put_symbol(e.get(), e.name());
    case ExprKind::Operation: break;
    }
    Sharing &sharing = sharing_.at(e.get());
    if (sharing.uses == 1) return put_operation(e);
    if (sharing.abbreviation == 0) sharing.abbreviation = abbreviate(e);
    put('$', sharing.abbreviation);
  }

  void put_operation(const Expr &e) { put(head_of(e), '(', e.operands(), ')'); }

  /// Defines an abbreviation above the current line.
  int abbreviate(const Expr &e) {
    std::string interrupted = std::exchange(line_, {});
    put_operation(e);
    line_.insert(0, concat('$', ++abbreviations_, " = "));
    line();
    line_ = std::move(interrupted);
    return abbreviations_;
  }

  void put_constant(DType type, Bits value) {
    if (type == i64 || type == boolean) return put(spell_literal(type, value));
    put(type, '(', spell_literal(type, value), ')');
  }

  void put_symbol(const void *symbol, const std::string &name) {
    auto [entry, is_new] = spellings_.try_emplace(symbol);
    if (is_new) {
      entry->second = spell_name(name);
      if (int earlier = namesakes_[name]++) entry->second += concat('.', earlier);
    }
    line_ += entry->second;
  }

  void put_subscript(const Exprs &exprs) {
    if (!exprs.empty()) put('[', exprs, ']');
  }

  void put_array(std::string_view keyword, const Memory &memory, const Exprs &extents) {
    put(keyword, ' ', memory, ": ", memory.type());
    put_subscript(extents);
  }

  void put_mask(const Expr &mask) {
    if (mask) put(" mask ", mask);
  }

  void put_binding(const Expr &variable) {
    if (variable) put(variable, ": ", variable.type(), " = ");
  }

  void declare(const Size &size) {
    put("size ", size.variable);
    if (size.maximum != max_size) put(" max ", size.maximum);
    line();
  }

  void declare(const Parameter &parameter) {
    if (parameter.kind == Parameter::Kind::Scalar)
      return line("scalar ", parameter.variable, ": ", parameter.variable.type());
    put_array(parameter.kind == Parameter::Kind::Input ? "input" : "output", parameter.memory,
              parameter.extents);
    if (parameter.layout != Layout::Dense) put(' ', word_for(layout_keywords, parameter.layout));
    line();
  }

  void declare(const Table &table) {
    constexpr int64_t per_line = 16;
    put("table ", table.memory, ": ", table.memory.type(), " = [");
    for (int64_t i = 0; i < table.count(); ++i) {
      if (i > 0) i % per_line == 0 ? line(',') : put(", ");
      put(i > 0 && i % per_line == 0 ? "  " : "",
          spell_literal(table.memory.type().element, table.element(i)));
    }
    line(']');
  }

  void block(const Block &body) {
    ++indent_;
    for (const Stmt &stmt : body) {
      put_header(stmt);
      const If *branch = stmt.as<If>();
      for_each_block(stmt, [&](const Block &inner) {
        if (branch && &inner == &branch->else_body) {
          if (inner.empty()) return;
          line_ += " else";
        }
        if (stmt.as<Accumulate>() && &inner == &stmt.get<Accumulate>().combine) line_ += " combine";
        line(" {");
        block(inner);
        line_ += '}';
      });
      line();
    }
    --indent_;
  }

  /// All of a statement but its blocks.
  void put_header(const Stmt &stmt) {
    switch (stmt.kind()) {
    case StmtKind::Let: {
      const Let &let = stmt.get<Let>();
      return put("let ", let.variable, ": ", let.variable.type(), " = ", let.value);
    }
    case StmtKind::Load: {
      const Load &load = stmt.get<Load>();
      put("load ", load.variable, ": ", load.variable.type(), " = ", load.memory);
      put_subscript(load.indices);
      return put_mask(load.mask);
    }
    case StmtKind::Store: {
      const Store &store = stmt.get<Store>();
      put("store ", store.memory);
      put_subscript(store.indices);
      put(" = ", store.value);
      return put_mask(store.mask);
    }
    case StmtKind::Allocate: {
      const Allocate &allocate = stmt.get<Allocate>();
      return put_array(word_for(scope_keywords, allocate.scope), allocate.memory, allocate.extents);
    }
    case StmtKind::Prefetch: {
      const Prefetch &prefetch = stmt.get<Prefetch>();
      put("prefetch ", prefetch.memory);
      put_subscript(prefetch.origin);
      return put(" shape [", prefetch.shape, ']');
    }
    case StmtKind::If: return put("if ", stmt.get<If>().condition);
    case StmtKind::For: return put_header(stmt.get<For>());
    case StmtKind::While: return put("loop");
    case StmtKind::Break: return put("break");
    case StmtKind::Continue: return put("continue");
    case StmtKind::Scoped: return put("scope");
    case StmtKind::Task: {
      const Task &task = stmt.get<Task>();
      return put("task ", task.first, "..", task.last, " of ", task.count, " grain ", task.grain);
    }
    case StmtKind::Launch: return put_header(stmt.get<Launch>());
    case StmtKind::Barrier: {
      const Barrier &barrier = stmt.get<Barrier>();
      if (!barrier.vote) return put(word_for(barrier_keywords, barrier.kind));
      put("barrier ");
      put_binding(barrier.variable);
      return put("any ", barrier.vote);
    }
    case StmtKind::Atomic: return put_header(stmt.get<Atomic>());
    case StmtKind::Warp: return put_header(stmt.get<Warp>());
    case StmtKind::ForEach: return put_header(stmt.get<ForEach>());
    case StmtKind::Accumulate: return put_header(stmt.get<Accumulate>());
    case StmtKind::CallOut: return put_header(stmt.get<CallOut>());
    case StmtKind::WideAccess: return put_header(stmt.get<WideAccess>());
    case StmtKind::Exit: return put("exit");
    case StmtKind::Require: {
      const Require &require = stmt.get<Require>();
      put("require ", require.condition, require.is_deferred ? " deferred" : "", " else ",
          require.is_bounds_check ? "out_of_bounds " : "", quote(require.message, '"'));
      if (!require.values.empty()) put(" [", require.values, ']');
      return;
    }
    }
  }

  void put_header(const For &loop) {
    put("for ", loop.variable, " in ", loop.begin, "..", loop.end);
    if (constant_int(loop.step) != 1) put(" step ", loop.step);
    put_kind(loop.kind);
    put_reductions(loop.reductions);
  }

  void put_reductions(const std::vector<Reduction> &reductions) {
    if (reductions.empty()) return;
    const char *separator = " reduce(";
    for (const auto &[op, cell] : reductions)
      put(std::exchange(separator, ", "), info(op).name, ' ', cell);
    put(')');
  }

  void put_kind(Loop kind) {
    for (auto [word, flag] : loop_keywords)
      if (unsigned(kind) & unsigned(flag)) put(' ', word);
  }

  void put_header(const ForEach &each) {
    put("for_each(");
    for (size_t i = 0; i < each.variables.size(); ++i)
      put(i == 0 ? "" : ", ", each.variables[i], " in ", each.extents[i]);
    put(')');
  }

  void put_header(const Accumulate &loop) {
    put("accumulate ", loop.variable, " in ", loop.begin, "..", loop.end);
    put_kind(loop.kind);
    for (size_t i = 0; i < loop.totals.size(); ++i)
      put(i == 0 ? " into(" : ", ", loop.totals[i], " from ", loop.terms[i]);
    put(')');
    put_reductions(loop.reductions);
  }

  /// Each list ends at its last axis that matters.
  void put_header(const Launch &launch) {
    put("launch");
    for (auto [word, axis] : axes_keywords) {
      size_t first = size_t(axis), end = first + 3;
      while (end > first && constant_int(launch.extents[end - 1]) == 1 &&
             !is_used(launch.variables[end - 1]))
        --end;
      if (end == first) continue;
      put(' ', word);
      for (size_t i = first; i < end; ++i)
        put(i == first ? "(" : ", ", launch.variables[i], " in ", launch.extents[i]);
      put(')');
    }
    if (is_used(launch.thread)) put(" number ", launch.thread);
    if (!launch.kernel) return;
    line(" kernel {");
    ++indent_;
    declare(*launch.kernel);
    --indent_;
    put("} body");
  }

  void declare(const KernelSignature &kernel) {
    const char *separator = "bounds [";
    for (int64_t bound : kernel.bounds) put(std::exchange(separator, ", "), bound);
    line(']');
    for (const Expr &scalar : kernel.scalars) line("scalar ", scalar, ": ", scalar.type());
    for (const KernelArray &array : kernel.arrays) {
      put("array ", array.memory, ": ", array.memory.type());
      separator = " strides [";
      for (std::optional<int64_t> stride : array.strides)
        put(std::exchange(separator, ", "), stride ? concat(*stride) : "?");
      line(array.strides.empty() ? "" : "]", array.is_read_only ? " read_only" : "",
           array.is_no_alias ? " no_alias" : "");
    }
    if (kernel.shared_bytes)
      line("shared_bytes ", kernel.shared_bytes, kernel.is_shared_dynamic ? " dynamic" : "",
           " offsets [", kernel.shared_offsets, ']');
    if (!kernel.log) return;
    const KernelLog &log = *kernel.log;
    line("log ", log.words, ", ", log.first_site, ", ", log.ticket,
         log.may_stop ? " may_stop" : "");
    for (const KernelLog::Site &site : log.sites) line("site ", quote(site.text, '"'));
  }

  void put_header(const WideAccess &access) {
    if (access.is_store())
      return put("wide store ", access.memory, '[', access.indices, "] = ", access.values);
    put("wide load ", access.variables, " = ", access.memory, '[', access.indices, ']');
  }

  void put_header(const Atomic &atomic) {
    put("atomic ");
    put_binding(atomic.variable);
    put(word_for(atomic_keywords, atomic.op), ' ', atomic.memory);
    put_subscript(atomic.indices);
    if (atomic.value) put(", ", atomic.value);
    if (atomic.expected) put(" expected ", atomic.expected);
    put_mask(atomic.mask);
  }

  void put_header(const CallOut &call) {
    if (is_poll(call)) return put("poll ", call.variable);
    put(call.function ? "call_host " : "print ");
    put_binding(call.variable);
    put(call.function ? concat(*call.function) : quote(call.format, '"'));
    if (!call.values.empty()) put(" [", call.values, ']');
  }

  void put_header(const Warp &warp) {
    put("warp ");
    put_binding(warp.variable);
    put(word_for(warp_keywords, warp.op), ' ');
    if (warp.op == WarpOp::Reduce) put(info(warp.combiner).name, ' ');
    put(warp.value);
    if (warp.operand) put(", ", warp.operand);
    put_mask(warp.mask);
  }

  std::unordered_map<const ExprNode *, Sharing> sharing_;
  std::unordered_map<const void *, std::string> spellings_;
  std::unordered_map<std::string_view, int> namesakes_;
  int abbreviations_ = 0;
  int indent_ = 0;
  std::string line_;
  std::string text_;
};

/// Gives false if it ran out of room.
bool summarise(const Expr &e, std::string &text) {
  constexpr size_t room = 72;
  if (text.size() >= room) return false;
  if (!is_operation(e)) {
    text += is_constant(e) ? number_text(e.dtype(), e.bits()) : spell_name(e.name());
    return true;
  }
  text += head_of(e);
  const char *separator = "(";
  for (const Expr &operand : e.operands()) {
    text += std::exchange(separator, ", ");
    if (!summarise(operand, text)) return false;
  }
  text += ')';
  return true;
}

} // namespace

std::string to_string(const Expr &e) {
  std::string text;
  if (!summarise(e, text)) text += "...";
  return text;
}

} // namespace heddle::ir

std::string heddle::to_string(const Function &function) {
  return at_api_boundary([&] { return ir::Printer().print(function); });
}
