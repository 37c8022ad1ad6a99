#include "Campaign.h"

#include "Generator/Generate.h"
#include "Shrink.h"

#include <chrono>
#include <filesystem>
#include <ostream>
#include <sstream>

namespace heddle::fuzz {
namespace {

/// A child runs this many, since its first compile is the slowest.
constexpr uint64_t batch_size = 1000;

struct Tally {
  uint64_t done;
  Coverage coverage;
};

/// Gives a kernel a folder of its own under HEDDLE_DUMP, which stays only if the kernel fails.
class DumpFolder {
public:
  explicit DumpFolder(uint64_t seed) {
    if (const char *root = std::getenv(variable); root && *root) {
      root_ = root;
      own_ = concat(root_, "/seed-", seed);
      setenv(variable, own_.c_str(), true);
    }
  }
  DumpFolder(const DumpFolder &) = delete;
  ~DumpFolder() {
    if (own_.empty() || std::uncaught_exceptions() > 0) return;
    std::error_code ignored;
    std::filesystem::remove_all(own_, ignored);
    setenv(variable, root_.c_str(), true);
  }

private:
  static constexpr const char *variable = "HEDDLE_DUMP";
  std::string root_, own_;
};

Setup setup_for(Setup setup, uint64_t seed) {
  if (!setup.targets.empty()) setup.targets = {setup.targets[seed % setup.targets.size()]};
  return setup;
}

void compare_in(Child &child, const Case &test, const Setup &setup, Coverage &coverage) {
  compare(test, setup, coverage, [&](const std::string &stage) {
    child.begin(stage);
    return true;
  });
}

std::string summary(const Failure &failure) {
  return concat("fault in ", failure.stage, ": ", failure.message);
}

std::string lit_test(uint64_t seed, const Setup &setup, const Finding &finding) {
  std::string options = setup.device == "cpu" ? "" : " --device " + setup.device;
  for (const Target &target : setup.targets) options += " --target " + target.name();
  std::string_view share = setup.bad_indices == BadIndices::All    ? " --bad-indices"
                           : setup.bad_indices == BadIndices::None ? " --no-bad-indices"
                                                                   : "";
  std::string text = concat(
      "// RUN: heddle-fuzz --replay %s", options, "\n//\n// Shrunk from: heddle-fuzz --seed ", seed,
      " --count 1 --kernels ", kernels_names[int(setup.kernels)], share, options, '\n');
  std::istringstream lines(summary(finding.failure));
  for (std::string line; std::getline(lines, line);) text += concat("// ", line, '\n');
  return concat(text, '\n', finding.text);
}

} // namespace

bool Campaign::run(std::ostream &tests, std::ostream &log) const {
  auto start = std::chrono::steady_clock::now();
  auto tally = shared_with_children<Tally>();
  uint64_t &done = tally->done, failures = 0;
  while (done < count && (failures == 0 || keep_going)) {
    uint64_t end = done + std::min(count - done, batch_size);
    std::optional<Failure> failure = isolated([&](Child &child) {
      for (; done < end; ++done) {
        Child::allow_seconds(seconds_a_kernel);
        child.begin(building_stage);
        Script script{seed + done};
        DumpFolder dumps(script.seed);
        compare_in(child, generate(script, setup.kernels, tally->coverage, setup.bad_indices),
                   setup_for(setup, script.seed), tally->coverage);
      }
    });
    if (!failure) {
      if (done < count) log << done << " of " << count << " kernels\n";
      continue;
    }
    uint64_t failed = seed + done++;
    log << "seed " << failed << ": " << summary(*failure) << "\nshrinking\n";
    Setup own = setup_for(setup, failed);
    if (failures++ > 0) tests << "// -----\n";
    Finding finding = shrink(failed, *failure, own, std::chrono::seconds(seconds_to_shrink));
    tests << lit_test(failed, own, finding) << std::flush;
  }

  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  log << tally->coverage.report() << done - failures << " of " << done
      << " kernels agree, from seed " << seed << ", in " << int(elapsed.count() * 10) / 10.0
      << " s\n";
  return failures == 0;
}

bool Campaign::replay(const Case &test, std::ostream &log) const {
  std::optional<Failure> failure = isolated([&](Child &child) {
    Child::allow_seconds(seconds_a_kernel);
    Coverage unused;
    compare_in(child, test, setup, unused);
  });
  if (failure) log << summary(*failure) << '\n';
  return !failure;
}

} // namespace heddle::fuzz
