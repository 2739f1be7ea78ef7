#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/cpp/reader/slot_fixture.h"

namespace plc {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class PipeCommand : public SlotFixture {
 protected:
  void TearDown() override {
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child was left behind";
    SlotFixture::TearDown();
  }

  std::string Failure(const std::string& command, ErrorCode code = ErrorCode::kIo) {
    return MessageOf([&] { ReadAll(Open({Write("a", Numbered(0, 10))}, command)); }, code);
  }
};

TEST_F(PipeCommand, RunsOnceForEachFileOnItsUnpackedText) {
  const std::vector<std::string> files = {Write("a", "header\n" + Numbered(0, 50000)),
                                          Pack("b.gz", "header\n" + Numbered(50000, 90000))};
  for (const int threads : {1, 3}) {
    EXPECT_EQ(ReadAll(Open(files, "tail -n +2", threads)), Range(90000));
  }
}

TEST_F(PipeCommand, CommandsForLaterFilesRunAtTheSameTime) {
  const std::string meet = "read n; touch " + PathOf("$n") + "; until [ -e " + PathOf("0") +
                           " -a -e " + PathOf("1") + " ]; do sleep 0.01; done; echo 1 $n";
  EXPECT_EQ(ReadAll(Open({Write("a", "0\n"), Write("b", "1\n")}, meet, 2)), Range(2));
}

TEST_F(PipeCommand, AFileNameNeverReachesTheShell) {
  EXPECT_EQ(ReadAll(Open({Write("a b'\"; exit 1; $(false)", "1 0\n")}, "cat")), Ids{0});
}

TEST_F(PipeCommand, AFailureQuotesStderrAndDoesNotPassForTheEnd) {
  EXPECT_THAT(Failure("cat; printf '1 '; echo no such column >&2; exit 3"),
              EndsWith("exited with status 3; its stderr ends:\nno such column"));
  EXPECT_THAT(Failure("cat; kill -9 $$"), EndsWith("was killed by signal 9"));
  EXPECT_THAT(Failure("exec >&-; sleep 0.02; exit 4"), EndsWith("exited with status 4"));
  const std::string noisy = Failure("seq 100000 >&2; false");
  EXPECT_THAT(noisy, EndsWith("99999\n100000"));
  EXPECT_LT(noisy.size(), 3000);
}

TEST_F(PipeCommand, ABadLineIsSaidToBeTheCommands) {
  EXPECT_THAT(Failure("sed s/4/x/", ErrorCode::kBadData),
              HasSubstr("a:5 (in the output of pipe_command): slot 'id'"));
}

TEST_F(PipeCommand, ATruncatedFileIsAnErrorThoughTheCommandSucceeds) {
  const std::string path = Pack("a.gz", Numbered(0, 100));
  std::filesystem::resize_file(path, 100);
  EXPECT_THAT(MessageOf([&] { ReadAll(Open({path}, "cat")); }), HasSubstr("truncated"));
}

// This process has the default action for SIGPIPE, so one would end it.
TEST_F(PipeCommand, ACommandThatStopsReadingRaisesNoSigpipe) {
  const std::string path = Write("a", Numbered(0, 100000));
  EXPECT_EQ(ReadAll(Open({path}, "head -3; exec <&-; sleep 0.05")), Range(3));
  EXPECT_EQ(std::signal(SIGPIPE, SIG_DFL), SIG_DFL);
  EXPECT_EQ(std::signal(SIGCHLD, SIG_DFL), SIG_DFL);
}

TEST_F(PipeCommand, AnExitStatusThatTheHostDiscardsIsNotTakenForSuccess) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THAT(Failure("cat; false"), HasSubstr("ignores SIGCHLD"));
  std::signal(SIGCHLD, SIG_DFL);
}

TEST_F(PipeCommand, ClosingKillsTheWholePipeline) {
  // The grandchild holds a named pipe open, so reading that ends only when it has died.
  const std::string alive = PathOf("alive");
  ASSERT_EQ(mkfifo(alive.c_str(), 0600), 0);
  Reader reader = Open({Write("a", "")}, "sleep 1000 3>" + alive + " | cat");
  std::ifstream watcher(alive);
  reader.Close();
  EXPECT_EQ(watcher.get(), EOF);
}

}  // namespace
}  // namespace plc
