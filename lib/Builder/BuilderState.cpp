#include "Builder/BuilderState.h"

#include "IR/Loops.h"
#include "Support/Fail.h"
#include "Support/Limits.h"

#include <cstring>
#include <ranges>
#include <utility>

namespace heddle::detail {
namespace {

// One for the process, so that a builder may move between threads. 0 stands for never.
std::atomic<uint64_t> clock = 1;
thread_local BuilderState *running_builder = nullptr;

} // namespace

uint64_t now() { return clock.load(std::memory_order_relaxed); }

bool is_users(Site site) {
  if (site.line() == 0) return false;
  // Every copy of a handle asks, and nearly always about the same file.
  thread_local const char *last_users_file = nullptr;
  const char *file = site.file_name();
  if (file == last_users_file) return true;
  if (std::strstr(file, "/include/c++/") || std::strstr(file, "include/heddle/")) return false;
  last_users_file = file;
  return true;
}

std::string at_line(Site site) {
  return is_users(site) ? concat(" at ", Location(site.file_name(), int(site.line()))) : "";
}

void refuse_carry(const Location &at, std::string_view change, const LoopRead &read) {
  fail(
      at, change, " a handle from outside the loop at ", read.loop->location, ", which has read it",
      at_line(read.site),
      "; the next iteration would not see the change. Carry a value between iterations in a b.var");
}

void refuse_nesting(const Location &at) {
  fail(at, "scopes, branches and loops may nest only ", max_nesting, " deep");
}

ir::Block Region::with_launch(ir::Block body) const {
  if (!launch) return body;
  ir::Launch node = launch->header;
  node.body = std::move(body);
  ir::Block whole = launch->before;
  whole.emplace_back(std::move(node), launch->location);
  return whole;
}

BuilderState::BuilderState(std::string_view name, Site site) {
  interface.name = name;
  interface.location = locate(site);
  open_region(interface.location, {}, {});
}

BuilderState::~BuilderState() {
  while (!constructs.empty()) constructs.pop_back();
  discard_regions();
}

BuilderState *BuilderState::running() {
  return running_builder && !running_builder->finished() ? running_builder : nullptr;
}

const Region *BuilderState::independent_loop_inside(const Region &outer) const {
  for (const Region *loop : std::views::reverse(open_loops_))
    if (loop->depth > outer.depth && ir::is_independent(*loop->loop)) return loop;
  return nullptr;
}

OpenLaunch *BuilderState::launch() const {
  if (finished()) return nullptr;
  return innermost()->launch ? innermost()->launch.get() : innermost()->outer_launch;
}

Location BuilderState::locate(Site site) {
  if (blamed_location.known()) return blamed_location;
  if (current_location.known()) return current_location;
  if (site.file_name() != last_file_name_) {
    auto [file, added] = files_.try_emplace(site.file_name());
    if (added && is_users(site)) file->second = Location(site.file_name(), 0);
    last_file_name_ = file->first;
    last_file_ = file->second;
  }
  if (last_file_.known()) return last_file_.at(int(site.line()));
  return finished() ? interface.location : innermost()->location;
}

void BuilderState::open_region(Location at, std::optional<Loop> loop, ir::Exprs counters) {
  Region &region = push_region(std::move(at), finished() ? 0 : innermost()->nesting + 1);
  region.loop = loop;
  region.counters = std::move(counters);
  if (loop) open_loops_.push_back(&region);
}

void BuilderState::open_arm(Location at, Arm arm) {
  int nesting = innermost()->nesting + !innermost()->is_else_arm;
  push_region(std::move(at), nesting).is_else_arm = arm == Arm::Else;
}

Region &BuilderState::push_region(Location at, int nesting) {
  if (nesting > max_nesting) refuse_nesting(at);
  OpenLaunch *outer_launch = launch();
  int depth = int(open_.size());
  Region &region = *open_.emplace_back(std::make_shared<Region>());
  region.owner = this;
  region.depth = depth;
  region.nesting = nesting;
  region.is_too_deep = depth > max_nesting;
  region.outer_launch = outer_launch;
  region.location = std::move(at);
  region.opened_at = ++clock;
  region.block.reserve(4); // Most blocks are this short, and then never grow.
  return region;
}

void BuilderState::count_statement(const Location &at) {
  if (++statements_ > max_statements)
    fail(at, "a function may have only ", max_statements,
         " statements; use b.for_range in place of a C++ loop");
}

ir::Block BuilderState::close_region() {
  const auto &region = innermost();
  // Destroying a handle that a loop has read is harmless by itself. But if a handle from this
  // region is still alive, it has probably taken that one's place, as in `values = step(values)`.
  if (region->dropped && region.use_count() > 1)
    refuse_carry(region->location, "an assignment to a container in this scope replaces",
                 *region->dropped);
  ir::Block block = region->with_launch(std::move(region->block));
  if (region->is_too_deep && region->depth > 0) open_.end()[-2]->is_too_deep = true;
  discard_regions(open_.size() - 1);
  return block;
}

void BuilderState::discard_regions(size_t kept) {
  for (; open_.size() > kept; open_.pop_back()) {
    Region &region = *innermost();
    if (!open_loops_.empty() && open_loops_.back() == &region) open_loops_.pop_back();
    region.owner = nullptr;
    region.block = ir::Block();
    region.launch.reset();
    region.dropped.reset();
    region.last_if.reset();
  }
}

BuilderState::Running::Running(BuilderState &state)
    : previous_(std::exchange(running_builder, &state)) {}

BuilderState::Running::~Running() { running_builder = previous_; }

} // namespace heddle::detail
