// Who may use the files that Heddle writes, and when their bytes reach the disk.
#include "Compiler/Fixture.h"

#include <sys/stat.h>
#include <sys/syscall.h>

namespace {

std::function<int(const std::filesystem::path &)> on_fsync;

} // namespace

/// Takes the place of the C library's in this program. What `on_fsync` gives is the error.
extern "C" int fsync(int fd) {
  int error = 0;
  if (on_fsync)
    error = on_fsync(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)));
  if (error == 0) return int(syscall(SYS_fsync, fd));
  errno = error;
  return -1;
}

namespace heddle {
namespace {

class Files : public InFolder {
protected:
  void SetUp() override {
    InFolder::SetUp();
    setenv("HEDDLE_MEMORY_CACHE_BYTES", "0", true);
  }
  void TearDown() override {
    umask(usual_umask_);
    on_fsync = {};
    for (const char *name : {"HEDDLE_DUMP", "HEDDLE_MEMORY_CACHE_BYTES"}) unsetenv(name);
    InFolder::TearDown();
  }

  static struct stat status_of(const fs::path &path) {
    struct stat status{};
    EXPECT_EQ(lstat(path.c_str(), &status), 0) << path;
    return status;
  }
  static mode_t mode_of(const fs::path &path) { return status_of(path).st_mode & ALLPERMS; }

  /// Whether a compile takes its code from the cache's entry, once `change` has been at that. One
  /// that does not puts a new entry in its place.
  bool is_loaded_after(const std::function<void(const fs::path &)> &change) const {
    CompileOptions options{.cache_dir = folder / "cache"};
    compile(plus(1), Device::cpu(), options);
    fs::path entry = *fs::directory_iterator(options.cache_dir);
    change(entry);
    ino_t before = status_of(entry).st_ino;
    EXPECT_EQ(apply(compile(plus(1), Device::cpu(), options), 1), 2);
    if (status_of(entry).st_ino == before) return true;
    EXPECT_EQ(mode_of(entry), 0600);
    EXPECT_EQ(status_of(entry).st_uid, geteuid());
    return false;
  }

private:
  mode_t usual_umask_ = umask(022);
};

TEST_F(Files, TheCacheAndTheDumpsAreTheUsersAloneUnderAnyUmask) {
  for (mode_t mask : {0, 022, 0777}) {
    fs::path top = folder / std::to_string(mask);
    umask(mask);
    compile(plus(1), Device::cpu(), {.cache_dir = top / "a" / "cache/"});
    setenv("HEDDLE_DUMP", (top / "dump").c_str(), true);
    compile(plus(1), Device::cpu());
    unsetenv("HEDDLE_DUMP");

    EXPECT_EQ(mode_of(top), 0700);
    EXPECT_FALSE(fs::is_empty(top / "a" / "cache") || fs::is_empty(top / "dump"));
    for (const fs::path &made : fs::recursive_directory_iterator(top))
      EXPECT_EQ(mode_of(made), fs::is_directory(made) ? 0700 : 0600) << made;
  }
}

TEST_F(Files, ACacheFolderThatExistsKeepsItsMode) {
  chmod(folder.c_str(), 0777);
  compile(plus(1), Device::cpu(), {.cache_dir = folder});
  EXPECT_EQ(mode_of(folder), 0777);
  EXPECT_EQ(mode_of(files().at(0)), 0600);
}

TEST_F(Files, AnEntryThatOthersMayWriteIsNotLoaded) {
  for (mode_t mode : {0600, 0644, 0400, 0620, 0602, 0666})
    EXPECT_EQ(is_loaded_after([&](const fs::path &entry) { chmod(entry.c_str(), mode); }),
              (mode & 022) == 0)
        << std::oct << mode;
}

TEST_F(Files, AnEntryThatAnotherUserOwnsIsNotLoaded) {
  write(folder / "probe", "");
  if (chown((folder / "probe").c_str(), geteuid() + 1, -1) != 0)
    GTEST_SKIP() << "this user may not give a file to another";
  EXPECT_FALSE(is_loaded_after(
      [](const fs::path &entry) { EXPECT_EQ(chown(entry.c_str(), geteuid() + 1, -1), 0); }));
}

TEST_F(Files, AnEntryThatIsALinkIsNeitherLoadedNorWrittenThrough) {
  ino_t target = 0;
  EXPECT_FALSE(is_loaded_after([&](const fs::path &entry) {
    fs::rename(entry, folder / "elsewhere");
    fs::create_symlink(folder / "elsewhere", entry);
    target = status_of(folder / "elsewhere").st_ino;
  }));
  EXPECT_EQ(status_of(folder / "elsewhere").st_ino, target);
}

TEST_F(Files, PerfsMapIsTheUsersAlone) {
  fs::path map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  fs::remove(map);
  umask(0);
  compile(plus(1), Device::cpu(), {.debug_info = true});
  EXPECT_EQ(mode_of(map), 0600);

  write(map, "");
  chmod(map.c_str(), 0666);
  compile(plus(1), Device::cpu(), {.debug_info = true});
  EXPECT_EQ(read(map), "");
  fs::remove(map);
}

TEST_F(Files, SavedBytesAreOnDiskBeforeTheRenameAndTheRenameAfterIt) {
  Artifact artifact = compile_for(plus(1), Target::host());
  size_t size = artifact.save().size();
  write(folder / "old", "old");
  fs::create_symlink("behind", folder / "link");
  for (const char *name : {"new", "old", "link"}) {
    std::string before = read(folder / name);
    std::vector<std::string> steps;
    on_fsync = [&](const fs::path &path) {
      steps.emplace_back(fs::equivalent(path, folder)  ? "the folder"
                         : fs::file_size(path) == size ? "all bytes"
                                                       : "a part");
      steps.back() += read(folder / name) == before ? ", before" : ", after";
      return 0;
    };
    artifact.save(folder / name);
    EXPECT_THAT(steps, ElementsAre("all bytes, before", "the folder, after")) << name;
  }
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
}

TEST_F(Files, ADiskThatFailsLeavesTheOldFile) {
  write(folder / "old", "old");
  on_fsync = [](const fs::path &) { return EIO; };
  EXPECT_THAT(error_of([&] { compile_for(plus(1), Target::host()).save(folder / "old"); }),
              HasSubstr("Input/output error"));
  EXPECT_EQ(read(folder / "old"), "old");
  EXPECT_EQ(files().size(), 1);
}

TEST_F(Files, ASavedFileKeepsItsModeAndANewOneFollowsTheUmask) {
  Artifact artifact = compile_for(plus(1), Target::host());
  artifact.save(folder / "saved");
  EXPECT_EQ(mode_of(folder / "saved"), 0644);
  chmod((folder / "saved").c_str(), 0660);
  artifact.save(folder / "saved");
  EXPECT_EQ(mode_of(folder / "saved"), 0660);
}

} // namespace
} // namespace heddle
