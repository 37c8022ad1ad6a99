// heddle-fuzz: a differential fuzzer for the whole compiler. See docs/internals/testing.md.
#include "Campaign.h"
#include "Generator/Generate.h"
#include "Isolation.h"
#include "Support/Fail.h"
#include "Target/Chip.h"
#include "heddle/Runtime/Device.h"

#include <charconv>
#include <fstream>
#include <iostream>
#include <sstream>

namespace heddle::fuzz {
namespace {

constexpr std::string_view usage = R"(Usage: heddle-fuzz [OPTIONS]

Generates right kernels, and compares the interpreter's results with those of each pass's output,
the text form read back, a device and another chip. A failure is shrunk and printed as a lit test.

  --seed N       the first kernel's seed; each next one adds 1 (default 1)
  --count N      how many kernels (default 100)
  --kernels K    loops (the default), threads or tiles
  --device D     the device to test, such as cuda:0 (default cpu)
  --target T     the other chip; may be repeated (default: for a CPU, its lesser levels in turn)
  --keep-going   do not stop at the first failure
  --print        print the kernels and their calls, and run nothing
  --replay FILE  compare the kernel in a printed test, for all the targets
  -h, --help     print this help

The exit status is 0 if all agree, 1 after a failure, and 2 after a mistake in the command.
)";

uint64_t parse_number(std::string_view option, std::string_view text) {
  uint64_t number = 0;
  auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || rest != text.data() + text.size())
    fail({}, option, " takes a whole number from 0 to 2^64 - 1, not ", quote(text));
  return number;
}

Kernels parse_kernels(std::string_view text) {
  const auto *name = std::ranges::find(kernels_names, text);
  if (name == std::end(kernels_names))
    fail({}, "--kernels takes loops, threads or tiles, not ", quote(text));
  return Kernels(name - kernels_names);
}

std::vector<Target> levels_below(const Target &own) {
  std::vector<Target> targets;
  for (const char *name : {"cpu:x86-64-v3", "cpu:x86-64", "cpu:x86-64-v2"})
    if (Target target = Target::parse(name); !Chip::of(own).runs_on(Chip::of(target)))
      targets.push_back(target);
  return targets;
}

/// Asks in a child, so that no driver starts in the process that forks the others.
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
  bool help = false;
};

Options parse_options(std::span<const char *const> arguments) {
  Options options;
  Campaign &campaign = options.campaign;
  for (auto next = arguments.begin(); next != arguments.end();) {
    std::string_view argument = *next++, name = argument.substr(0, argument.find('='));
    auto value = [&]() -> std::string_view {
      if (name != argument) return argument.substr(name.size() + 1);
      if (next == arguments.end()) fail({}, name, " needs a value");
      return *next++;
    };
    if (name == "--seed")
      campaign.seed = parse_number(name, value());
    else if (name == "--count")
      campaign.count = parse_number(name, value());
    else if (name == "--kernels")
      campaign.setup.kernels = parse_kernels(value());
    else if (name == "--device")
      campaign.setup.device = value();
    else if (name == "--target")
      campaign.setup.targets.push_back(Target::parse(value()));
    else if (name == "--replay")
      options.replay = value();
    else if (argument == "--keep-going")
      campaign.keep_going = true;
    else if (argument == "--print")
      options.print = true;
    else if (argument == "--help" || argument == "-h")
      options.help = true;
    else
      fail({}, "unknown option ", quote(argument), "; --help lists the options");
  }
  if (campaign.count == 0) fail({}, "--count must be 1 or more");
  Target own = target_of(campaign.setup.device);
  if (campaign.setup.targets.empty() && !Chip::of(own).is_gpu())
    campaign.setup.targets = levels_below(own);
  return options;
}

Case read_case(const std::string &path) {
  std::ifstream file(path);
  std::ostringstream text;
  if (!(text << file.rdbuf())) fail({}, "cannot read ", quote(path), ", or it is empty");
  return parse_case(text.str(), path);
}

void print_cases(const Campaign &campaign) {
  Coverage unused;
  for (uint64_t k = 0; k < campaign.count; ++k) {
    Script script{campaign.seed + k};
    std::cout << (k > 0 ? "// -----\n" : "")
              << to_string(generate(script, campaign.setup.kernels, unused));
  }
}

bool run(const Options &options) {
  if (options.help)
    std::cout << usage;
  else if (options.print)
    print_cases(options.campaign);
  else if (options.replay)
    return options.campaign.replay(read_case(*options.replay), std::cerr);
  else
    return options.campaign.run(std::cout, std::cerr);
  return true;
}

} // namespace
} // namespace heddle::fuzz

int main(int argc, char **argv) {
  try {
    return heddle::fuzz::run(heddle::fuzz::parse_options({argv + 1, argv + argc})) ? 0 : 1;
  } catch (const heddle::Error &error) {
    std::cerr << "heddle-fuzz: " << error.what() << '\n';
    return 2;
  }
}
