// heddle-fuzz: a differential fuzzer for the whole compiler. See docs/internals/testing.md.
#include "Campaign.h"
#include "CommandLine.h"
#include "Files.h"
#include "Generator/Generate.h"
#include "IR/Text/Parse.h"
#include "Isolation.h"
#include "Support/Fail.h"
#include "Target/Chip.h"
#include "heddle/Runtime/Device.h"

#include <iostream>

namespace heddle::fuzz {
namespace {

constexpr const char *help_header = R"(Usage: heddle-fuzz [OPTIONS]

Generates valid kernels, and compares the interpreter's results with those of each pass's output,
the text form read back, a device and another chip. A failure is shrunk and printed as a lit test.)";

constexpr const char *help_footer =
    "The exit status is 0 if all agree, 1 after a failure, and 2 after a mistake in the command.";

std::vector<Target> levels_below(const Target &own) {
  std::vector<Target> targets;
  for (const char *name : {"cpu:x86-64-v3", "cpu:x86-64", "cpu:x86-64-v2"})
    if (Target target = Target::parse(name); !Chip::of(own).runs_on(Chip::of(target)))
      targets.push_back(target);
  return targets;
}

/// Opens the device in a child process. This process forks for each kernel, and a GPU driver that
/// has been started does not survive a fork.
Target target_of(const std::string &device) {
  auto name = shared_with_children<FixedList<char, 64>>();
  if (auto failure = isolated([&](Child &) { name->assign(Device::open(device).target().name()); }))
    throw Error(failure->message);
  return Target::parse(name->as<std::string>());
}

struct Options {
  Campaign campaign;
  std::optional<std::string> replay;
  bool print = false;
};

Options parse_options(int argc, const char *const *argv) {
  Options options;
  Campaign &campaign = options.campaign;
  Setup &setup = campaign.setup;
  setup.bad_indices = BadIndices::Some;
  tools::CommandLine line(help_header, help_footer);
  line.number("--seed N", "the first kernel's seed; each next one adds 1 (default 1)",
              campaign.seed, 0);
  line.number("--count N", "how many kernels (default 100)", campaign.count, 1);
  line.choice("--kernels K", "loops (the default), threads, tiles or vectors",
              {std::begin(kernels_names), std::end(kernels_names)},
              [&](size_t index) { setup.kernels = Kernels(index); });
  line.flag("--bad-indices", "let every kernel overrun its arrays (default: one in eight)",
            [&] { setup.bad_indices = BadIndices::All; });
  line.flag("--no-bad-indices", "let none", [&] { setup.bad_indices = BadIndices::None; });
  line.option("--device D", "the device to test, such as cuda:0 or opencl:0 (default cpu)",
              setup.device);
  line.option("--target T", "a further chip; may be repeated",
              [&](const std::string &name) { setup.targets.push_back(Target::parse(name)); });
  line.flag("--keep-going", "do not stop at the first failure", campaign.keep_going);
  line.number("--shrink-seconds N", "the most time to shrink a failure for (default 180)",
              campaign.seconds_to_shrink, 0);
  line.flag("--print", "print the kernels and their calls, and run nothing", options.print);
  line.option("--replay FILE", "compare the kernel in a printed test, for all the targets",
              [&](const std::string &path) { options.replay = path; });
  for (const std::string &operand : line.parse(argc, argv))
    fail({}, "unexpected argument ", quote(operand), "; --help lists the options");

  Target own = target_of(setup.device);
  setup.tries_variant = !Chip::of(own).is_gpu();
  // A generated kernel has a chip of its own, which may be of a lesser level.
  if (options.replay && setup.targets.empty() && setup.tries_variant)
    setup.targets = levels_below(own);
  return options;
}

Case read_case(const std::string &path) {
  return parse_case(tools::read_input(path, ir::max_text_bytes), path);
}

void print_cases(const Campaign &campaign) {
  Coverage unused;
  for (uint64_t k = 0; k < campaign.count; ++k) {
    Script script{campaign.seed + k};
    std::cout << (k > 0 ? "// -----\n" : "")
              << to_string(
                     generate(script, campaign.setup.kernels, unused, campaign.setup.bad_indices));
  }
}

bool run(const Options &options) {
  if (options.print) {
    print_cases(options.campaign);
    return true;
  }
  if (options.replay) return options.campaign.replay(read_case(*options.replay), std::cerr);
  return options.campaign.run(std::cout, std::cerr);
}

} // namespace
} // namespace heddle::fuzz

int main(int argc, char **argv) {
  try {
    return heddle::fuzz::run(heddle::fuzz::parse_options(argc, argv)) ? 0 : 1;
  } catch (const heddle::Error &error) {
    std::cerr << "heddle-fuzz: " << error.what() << '\n';
    return 2;
  }
}
