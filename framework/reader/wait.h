// Waiting that the caller's Poll can interrupt.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "paddle_lite_core/error.h"

namespace plc {

inline constexpr std::chrono::milliseconds kPollPeriod{50};

// Waits until `ready()`. `poll` runs with `lock` released, which is how its exception leaves it.
template <typename Ready>
void WaitUntil(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
               const Poll& poll, Ready ready) {
  if (!poll) return changed.wait(lock, ready);
  while (!changed.wait_for(lock, kPollPeriod, ready)) {
    lock.unlock();
    poll();
    lock.lock();
  }
}

}  // namespace plc
