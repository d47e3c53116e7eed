#include "jit/runtime/DiskCache.h"

#include <gmock/gmock.h>

#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sdfuse::runtime {
namespace {

class DiskCacheTest : public testing::Test {
protected:
  ~DiskCacheTest() override { fs::remove_all(root); }

  fs::path root = testing::TempDir() + "sdfuse-cache-" + std::to_string(getpid());
  /// Room for two entries among those whose keys start alike.
  DiskCache cache{root, size_t{16} * 2500};
  std::string contents = std::string(1000, '\n');
};

TEST_F(DiskCacheTest, DropsWhatHasGoneUnusedForLongest) {
  for (auto [key, hoursAgo] : {std::pair("A1", 2), {"A2", 1}}) {
    cache.store(key, contents);
    fs::last_write_time(root / "A" / key,
                        fs::file_time_type::clock::now() - std::chrono::hours(hoursAgo));
  }
  EXPECT_EQ(cache.load("A1"), contents);
  cache.store("A3", contents);
  EXPECT_EQ(cache.load("A1"), contents);
  EXPECT_EQ(cache.load("A2"), std::nullopt);
  EXPECT_EQ(cache.load("A3"), contents);
}

TEST_F(DiskCacheTest, AnEntryUnderAnotherNameIsAMiss) {
  cache.store("A1", contents);
  fs::copy(root / "A/A1", root / "A/A2");
  EXPECT_EQ(cache.load("A2"), std::nullopt);
}

TEST_F(DiskCacheTest, WhatIsTooLargeOrNoFileIsAMissAtOnce) {
  cache.store("A1", contents);
  fs::resize_file(root / "A/A1", uint64_t{1} << 40);
  ASSERT_EQ(mkfifo((root / "A/A2").c_str(), S_IRWXU), 0);
  EXPECT_EQ(cache.load("A1"), std::nullopt);
  EXPECT_EQ(cache.load("A2"), std::nullopt);
}

TEST_F(DiskCacheTest, IsPrivateOrElseUnused) {
  cache.store("A1", contents);
  EXPECT_EQ(fs::status(root).permissions(), fs::perms::owner_all);
  fs::permissions(root, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(DiskCache(root, 1 << 20).load("A1"), std::nullopt);
}

} // namespace
} // namespace sdfuse::runtime
