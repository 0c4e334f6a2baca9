#include "runtime/disk_cache.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/format.h"
#include "support/temporary_folder.h"

namespace treadle::runtime {
namespace {

const Digest key = Digest().add("kernel");

TEST(DiskCache, ADamagedEntryIsAMiss) {
  const testing::TemporaryFolder folder;
  DiskCache cache(folder.path() + "/cache");
  EXPECT_EQ(cache.read(key), std::nullopt);
  cache.write(key, "machine code");
  EXPECT_EQ(DiskCache(folder.path() + "/cache").read(key), "machine code");

  const std::string path = formatted("{}/cache/{}.treadle-kernel", folder.path(), key);
  const std::string whole(map_file(path).view);
  for (const std::string& damaged :
       {whole.substr(0, whole.size() - 1), whole.substr(0, 5), whole + "!", std::string()}) {
    write_file(path, damaged);
    EXPECT_EQ(cache.read(key), std::nullopt);
  }
}

TEST(DiskCache, AnUnwritableFolderCostsOnlyTime) {
  const testing::TemporaryFolder folder;
  folder.write("file", "in the way");
  DiskCache cache(folder.path() + "/file/cache");
  cache.write(key, "machine code");
  EXPECT_EQ(cache.read(key), std::nullopt);
}

TEST(DiskCache, StaysWithinItsLimitAndSparesOtherFiles) {
  const testing::TemporaryFolder folder;
  folder.write("notes.txt", "mine");
  DiskCache cache(folder.path(), 100000);
  for (int i = 0; i < 100; ++i) {
    cache.write(Digest().add(i), std::string(4000, 'x'));
    ASSERT_LE(cache.contents().bytes, 100000);
  }
  EXPECT_GT(cache.contents().entries, 10);
  cache.shrink_to(0);
  EXPECT_EQ(cache.contents().entries, 0);
  EXPECT_EQ(map_file(folder.path() + "/notes.txt").view, "mine");
}

}  // namespace
}  // namespace treadle::runtime
