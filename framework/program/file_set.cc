#include "framework/program/file_set.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "framework/base/error.h"
#include "framework/program/file_errors.h"

namespace plc {
namespace {

namespace fs = std::filesystem;

// Marks, among the new files, one that the new set does not have.
constexpr std::string_view kAbsent = ".absent";

fs::path Staging(const std::string& prefix) { return prefix + ".plc-saving"; }
fs::path Committed(const std::string& prefix) { return prefix + ".plc-saved"; }

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string FileName(const std::string& prefix, std::string_view suffix) {
  return StrCat(fs::path(prefix).filename().native(), suffix);
}

void CheckPrefix(const std::string& prefix) {
  Require(prefix.find('\0') == std::string::npos, "a path cannot hold a null character");
  Require(fs::path(prefix).has_filename(),
          "the path must end in the files' common name, as in 'folder/model'");
}

Descriptor OpenFolder(const fs::path& folder) {
  return Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// EINVAL: the file system does not sync folders.
void SyncFolder(const fs::path& folder) {
  const Descriptor opened = OpenFolder(folder);
  if (opened.get() < 0 || (fsync(opened.get()) != 0 && errno != EINVAL)) {
    FailWithErrno(StrCat("sync the folder '", folder.native(), "'"));
  }
}

void MakeFolders(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) return;
  if (FolderOf(folder) != folder) MakeFolders(FolderOf(folder));
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
    FailWithErrno(StrCat("create the folder '", folder.native(), "'"));
  }
  if (!fs::is_directory(folder, ignored)) {
    Fail(ErrorCode::kIo, "'", folder.native(), "' is not a folder");
  }
  SyncFolder(FolderOf(folder));
}

// Empty if there is no such folder.
std::vector<fs::path> List(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    Fail(ErrorCode::kIo, "cannot list '", folder.native(), "': ", error.message());
  }
  return paths;
}

// Removes a file or an empty folder, if it exists.
void Delete(const fs::path& path) {
  if (std::remove(path.c_str()) != 0 && errno != ENOENT) {
    FailWithErrno(StrCat("remove '", path.native(), "'"));
  }
}

void Rename(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    FailWithErrno(StrCat("rename '", from.native(), "' to '", to.native(), "'"));
  }
}

// Moves committed files to their places. Readers see the same set before and after each step.
void Publish(const std::string& prefix) {
  const fs::path folder = FolderOf(prefix);
  const std::vector<fs::path> paths = List(Committed(prefix));
  for (const fs::path& path : paths) {
    if (path.extension() == kAbsent) {
      Delete(folder / path.stem());
    } else {
      Rename(path, folder / path.filename());
    }
  }
  if (!paths.empty()) SyncFolder(folder);
  for (const fs::path& marker : List(Committed(prefix))) Delete(marker);
  Delete(Committed(prefix));
}

bool IsAt(int descriptor, const fs::path& path) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder, bool exclusive) : folder_(OpenFolder(folder)) {
  if (folder_.get() < 0) return;
  while (flock(folder_.get(), exclusive ? LOCK_EX : LOCK_SH) != 0 && errno == EINTR) {
  }
}

// Closing is not enough, as a child forked in the meantime shares the lock.
FolderLock::~FolderLock() {
  if (folder_.get() >= 0) flock(folder_.get(), LOCK_UN);
}

FileSetWriter::FileSetWriter(const std::string& prefix) : prefix_(prefix) {
  CheckPrefix(prefix);
  MakeFolders(FolderOf(prefix));
  const fs::path staging = Staging(prefix);
  // The writer that we wait for takes the folder away when it ends.
  do {
    if (mkdir(staging.c_str(), 0777) != 0 && errno != EEXIST) FailWithErrno("create a folder");
    staging_.emplace(staging, true);
    if (staging_->descriptor() < 0 && errno != ENOENT) {
      FailWithErrno(StrCat("open '", staging.native(), "'"));
    }
  } while (!IsAt(staging_->descriptor(), staging));
  for (const fs::path& leftover : List(staging)) Delete(leftover);
}

FileSetWriter::~FileSetWriter() {
  files_.clear();
  std::error_code ignored;
  if (staging_) fs::remove_all(Staging(prefix_), ignored);
}

OutputFile& FileSetWriter::Add(std::string_view suffix) {
  std::error_code ignored;
  if (fs::is_directory(StrCat(prefix_, suffix), ignored)) {
    Fail(ErrorCode::kIo, "'", prefix_, suffix, "' is a folder");
  }
  return files_.emplace_back(Staging(prefix_) / FileName(prefix_, suffix));
}

void FileSetWriter::Remove(std::string_view suffix) { Add(StrCat(suffix, kAbsent)); }

void FileSetWriter::Commit() {
  for (OutputFile& file : files_) file.Sync();
  SyncFolder(Staging(prefix_));
  const FolderLock lock(FolderOf(prefix_), true);
  Publish(prefix_);
  Rename(Staging(prefix_), Committed(prefix_));
  staging_.reset();
  try {
    SyncFolder(FolderOf(prefix_));
    Publish(prefix_);
  } catch (...) {
    RethrowIn("the new state is saved and will load, but its files are not all in place");
  }
}

std::vector<std::optional<InputFile>> OpenFileSet(
    const std::string& prefix, std::initializer_list<std::string_view> suffixes) {
  CheckPrefix(prefix);
  const FolderLock lock(FolderOf(prefix), false);
  std::vector<std::optional<InputFile>> files;
  for (const std::string_view suffix : suffixes) {
    const fs::path committed = Committed(prefix) / FileName(prefix, suffix);
    std::optional<InputFile>& file = files.emplace_back(InputFile::Open(committed));
    if (!file && !InputFile::Open(StrCat(committed.native(), kAbsent))) {
      file = InputFile::Open(StrCat(prefix, suffix));
    }
  }
  return files;
}

}  // namespace plc
