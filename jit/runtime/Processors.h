#pragma once

#include <filesystem>
#include <optional>

namespace sdfuse::runtime {

/// The tightest processor quota, rounded up, of this process's control groups and their ancestors.
/// Reads versions 1 and 2, from `proc/self` and the mounts that it lists under `root`.
std::optional<int> processorQuota(const std::filesystem::path &root);

/// How many threads can run at once, given the process's affinity and quota.
int availableProcessors(const std::filesystem::path &root = "/");

} // namespace sdfuse::runtime
