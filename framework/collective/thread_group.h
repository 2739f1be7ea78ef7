// Communicators for replicas that are threads of one process, and read each other's memory.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "framework/collective/communicator.h"

namespace plc {

class ThreadGroup {
 public:
  ThreadGroup(int size, std::chrono::milliseconds timeout);
  ~ThreadGroup();

  Communicator& operator[](int rank);

  // Call once no rank is running. Throws the error that aborted the group, if one did, and makes
  // the group ready for use again.
  void Finish();

 private:
  class Member;
  void Barrier(int rank);
  void Abort(std::exception_ptr error);

  std::chrono::milliseconds timeout_;
  std::vector<std::unique_ptr<Member>> members_;
  // Arrivals at all barriers so far, doubled, plus 1 once the group is aborted. Sharing one word
  // is what makes a barrier open for every rank or for none.
  std::atomic<uint64_t> progress_ = 0;
  std::mutex error_mutex_;
  std::exception_ptr error_;
};

}  // namespace plc
