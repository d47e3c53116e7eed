#include "jit/runtime/Processors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Threading.h"

#include <fstream>
#include <limits>

using llvm::StringRef;
using std::filesystem::path;

namespace sdfuse::runtime {
namespace {

constexpr int unlimited = std::numeric_limits<int>::max();

bool listsCpu(StringRef controllers) {
  return llvm::is_contained(llvm::split(controllers, ','), "cpu");
}

/// Version 2 writes no quota as "max", and version 1 as -1.
int quotaOf(const path &group, bool isVersion2) {
  int64_t quota = 0, period = 0;
  if (isVersion2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return unlimited;
  return std::min<int64_t>(llvm::divideCeilSigned(quota, period), unlimited);
}

/// Lines are `id:controllers:path`, with no controllers in version 2.
path ownGroup(const path &root, bool isVersion2) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    auto [controllers, group] = StringRef(line).split(':').second.split(':');
    if (isVersion2 ? controllers.empty() : listsCpu(controllers))
      return group.str();
  }
  return "/";
}

} // namespace

std::optional<int> processorQuota(const path &root) {
  int tightest = unlimited;
  // Lines are `id parent device root mount-point ... - type source options`; see proc(5).
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    llvm::SmallVector<StringRef> mount, system;
    auto [before, after] = StringRef(line).split(" - ");
    before.split(mount, ' ');
    after.split(system, ' ');
    if (mount.size() < 5 || system.size() < 3)
      continue;
    bool isVersion2 = system[0] == "cgroup2";
    if (!isVersion2 && (system[0] != "cgroup" || !listsCpu(system[2])))
      continue;

    path group = root / path(mount[4].str()).relative_path();
    tightest = std::min(tightest, quotaOf(group, isVersion2));
    for (const path &step : ownGroup(root, isVersion2).lexically_relative(mount[3].str())) {
      if (step == "..")
        break;
      group /= step;
      tightest = std::min(tightest, quotaOf(group, isVersion2));
    }
  }
  return tightest == unlimited ? std::nullopt : std::optional(tightest);
}

int availableProcessors(const path &root) {
  int allowedByAffinity = llvm::hardware_concurrency().compute_thread_count();
  return std::min(allowedByAffinity, processorQuota(root).value_or(unlimited));
}

} // namespace sdfuse::runtime
