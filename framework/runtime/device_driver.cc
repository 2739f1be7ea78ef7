#include "framework/runtime/device_driver.h"

#include <cstring>
#include <utility>

#include "framework/base/error.h"
#include "framework/collective/communicator.h"
#include "framework/runtime/step_controls.h"

namespace plc {

DeviceDriver::DeviceDriver(StepPart& part, int index, bool records)
    : part_(part),
      index_(index),
      stream_(*AsDeviceStream(part.replica().stream)),
      records_(records && !part.runner().Waits()),
      stager_(stream_) {}

DeviceDriver::~DeviceDriver() { DrainIfAlive(stream_); }

void DeviceDriver::Run(const StepCall& call, std::vector<Tensor>& fetched) {
  const std::vector<TensorView>& feeds = call.feeds.views(index_);
  const StepControls* controls = part_.runner().controls();
  Profiler* profiler = controls != nullptr ? controls->profiler.get() : nullptr;
  const auto copying = [&](std::string_view what) {
    return ProfiledSpan(profiler, {Activity::kCopy, what, {}, {}, part_.replica().rank});
  };
  {
    const ProfiledSpan span = copying("upload feeds");
    stager_.Begin(part_.CheckFeeds(feeds), call.feeds.ticket);
    if (profiler != nullptr) stream_.Drain();
  }
  part_.BindFeeds(
      feeds, [&](size_t piece) { return std::pair(stager_.data(piece), stager_.host(piece)); });

  const Replayer::Mode mode = records_ ? Choose(call, fetched) : Replayer::kChanged;
  if (mode < Replayer::kRecord) {
    Enqueue(call, fetched, false);
  } else {
    std::unique_ptr<Recording>& recording = replayer_[stager_.slot()];
    if (mode == Replayer::kRecord)
      recording = stream_.Record([&] { Enqueue(call, fetched, true); });
    AgreeToCommit(call, false);
    recording->Replay();
    part_.Agree();  // As after any collective: see the communicator.
    ++replays_;
  }
  unfinished_ = stager_.End();
  if (call.next != nullptr) {
    const ProfiledSpan span = copying("stage the next feeds");
    Prefetch(*call.next);
  }

  // A step that only reads is waited for, so that nothing outlasts a shared lock.
  const bool fetches = call.wants_fetches && !part_.fetches().empty();
  const Runner& runner = part_.runner();
  if (!fetches && call.writing != nullptr && !part_.moves_states() && !runner.MayFault()) return;
  const ProfiledSpan span = copying("download results");
  stream_.Await();
  unfinished_ = nullptr;
  const std::byte* from = fetch_buffer_.data();
  for (const DeviceStream::Store& fetch : part_.fetches()) {
    if (fetch.bytes > 0) std::memcpy(fetch.to, from, fetch.bytes);
    from += AlignUp(fetch.bytes);
  }
}

Replayer::Mode DeviceDriver::Choose(const StepCall& call, std::vector<Tensor>& fetched) {
  Replayer::Mode mode = Replayer::kChanged;
  if (part_.runner().is_steady() && !part_.replica().careful) {
    part_.Reserve(call.store, fetched);
    key_.addresses.clear();
    part_.ListAddresses(key_.addresses);
    key_.allocations = stream_.allocations();
    key_.share = part_.replica().share;
    mode = replayer_.Propose(key_, stager_.slot());
  }
  mode = static_cast<Replayer::Mode>(part_.Agree(mode));
  replayer_.Accept(mode, stream_);
  return mode;
}

void DeviceDriver::Enqueue(const StepCall& call, std::vector<Tensor>& fetched, bool is_recording) {
  part_.runner().Compute();
  part_.Reserve(call.store, fetched);
  size_t bytes = 0;
  for (const DeviceStream::Store& fetch : part_.fetches()) bytes += AlignUp(fetch.bytes);
  if (bytes > fetch_buffer_.size()) fetch_buffer_ = stream_.AllocatePinned(bytes + bytes / 4);

  Communicator* others = part_.replica().communicator;
  if (call.writing != nullptr && others != nullptr) others->ShareFaults(stream_);
  if (is_recording) {
    part_.runner().Reserve();
  } else {
    AgreeToCommit(call, true);
  }
  part_.runner().Commit();
  stream_.StoreUnlessFaulted(part_.stores());

  std::byte* to = fetch_buffer_.data();
  for (const DeviceStream::Store& fetch : part_.fetches()) {
    stream_.Download(to, fetch.from, fetch.bytes);
    to += AlignUp(fetch.bytes);
  }
  stream_.DownloadStatus();
}

// Nothing that writes is enqueued until no replica can fail on the host any more.
void DeviceDriver::AgreeToCommit(const StepCall& call, bool reserves) {
  part_.Agree();
  if (call.writing == nullptr) return;
  if (index_ == 0) call.writing->Exclude();
  if (reserves) part_.runner().Reserve();
  part_.Agree();
}

void DeviceDriver::Prefetch(const Shards& next) {
  try {
    stager_.Prefetch(part_.CheckFeeds(next.views(index_)), next.ticket);
  } catch (const Error&) {
    // This step is under way. The one that those feeds are for will meet the error again.
  }
}

}  // namespace plc
