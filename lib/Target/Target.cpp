// The table of families, and what is the same for all of them.
#include "Support/Fail.h"
#include "Target/Families.h"

#include <algorithm>

namespace heddle {
namespace {

std::vector<const Family *> &family_table() {
  // Never destroyed: another thread may be compiling while the process exits.
  static auto &table =
      *new std::vector<const Family *>{&x86_family, &nvidia_family, &amd_family, &opencl_family};
  return table;
}

/// Built while the library loads, so that no forked child finds it half built.
[[maybe_unused]] const auto &loaded_families = family_table();

template <class Figures> std::string_view bytes_of(const Figures &figures) {
  static_assert(std::has_unique_object_representations_v<Figures>, "it must have no padding");
  return {reinterpret_cast<const char *>(&figures), sizeof figures};
}

} // namespace

std::span<const Family *const> detail::families() { return family_table(); }

void detail::add_family(const Family &family) { family_table().push_back(&family); }

std::vector<const Chip *> Chip::all() {
  std::vector<const Chip *> chips;
  for (const Family *each : families())
    for (const Chip &chip : each->chips) chips.push_back(&chip);
  return chips;
}

std::optional<Target> Chip::find(std::string_view target_name) {
  if (target_name == "cpu") return Target::host();
  for (const Chip *chip : all())
    if (target_name.ends_with(chip->name) && chip->target().name() == target_name)
      return chip->target();
  return std::nullopt;
}

std::string Chip::all_names() {
  std::string names = "cpu";
  for (const Chip *chip : all()) names += ", " + chip->target().name();
  return names;
}

bool Chip::has_extension(std::string_view extension) const {
  return std::ranges::count(extensions, extension) != 0;
}

const Chip &Chip::host() const { return is_gpu() ? baseline_chip() : *this; }

detail::Requirements Chip::requirements() const {
  return {target().name(), level, {extensions.begin(), extensions.end()}};
}

std::optional<std::string> Chip::why_cannot_run(const Requirements &code) const {
  auto because = [&](const auto &...why) {
    return concat("it was compiled for ", code.target, why...);
  };
  // A GPU runs only its own code. A CPU runs that of any chip whose instructions it has.
  if (is_gpu() ? code.target != target().name() : !code.target.starts_with(family->prefix))
    return because(", but the device's chip is ", target().name());
  if (code.level > level)
    return because(" and needs ", host_level_name(code.level), ", but the device stops at ",
                   level_name());
  for (const std::string &extension : code.extensions)
    if (!has_extension(extension))
      return is_gpu()
                 ? because(" and needs ", extension, ", which the device lacks")
                 : because(" on a machine with ", extension,
                           ", which the device lacks; compile for a level, such as cpu:x86-64-v3");
  return std::nullopt;
}

std::string Chip::level_name() const { return host_level_name(level); }

std::string Chip::fingerprint() const {
  // This stops compiling when a member is added.
  const auto &[its_family, its_name, its_level, its_extensions, bits, registers, warp, capabilities,
               its_limits, its_costs] = *this;
  std::string text = concat(its_family->prefix, ':', its_name);
  for (std::string_view extension : its_extensions) text += concat('+', extension);
  return concat(text, ' ', bytes_of(std::array{its_level, bits, registers, warp}),
                bytes_of(capabilities), bytes_of(its_limits), bytes_of(its_costs));
}

Target Target::host() { return Target(detail::host_chip()); }

Target Target::parse(std::string_view name) {
  if (std::optional<Target> target = Chip::find(name)) return *target;
  fail({}, "unknown target ", quote(name), "; the targets are ", Chip::all_names());
}

std::string Target::name() const {
  return concat(chip_->family->prefix, chip_->name.empty() ? "" : ":", chip_->name);
}

int Target::vector_lanes(DType type) const {
  if (bits(type) == 0) fail({}, int(type), " is not a DType");
  return chip_->is_gpu() ? 1 : chip_->vector_bits / bits(type);
}

int Target::warp_size() const { return chip_->warp_size; }

} // namespace heddle
