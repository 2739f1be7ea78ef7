#include "tests/emulator/address_space.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace plc::emulator {
namespace {

constexpr size_t kPage = 4096;
constexpr int kZones = kMostGpus + 1;

struct Zone {
  std::map<size_t, size_t> sizes;  // Of its allocations, by their offsets.
  size_t next = 0;
  size_t used = 0;  // Nothing has ever been allocated past this.
};

struct Space {
  std::byte* base = nullptr;
  std::array<Zone, kZones> zones;
  // A protection key opens memory to one thread with no system call. Without one it is -1, and
  // mprotect does the job.
  int key = -1;
  int accesses = 0;
  struct sigaction earlier_handler {};
};

Space& TheSpace() {
  static auto* const space = new Space;
  return *space;
}

std::byte* BaseOf(int zone) { return TheSpace().base + zone * kZoneBytes; }
size_t OffsetOf(const void* address) {
  return reinterpret_cast<uintptr_t>(address) - first_address;
}

// An allocation starts one granule into its pages, so that it is aligned no better than promised.
size_t PagesFor(size_t bytes) { return (kGranule + bytes + kPage - 1) / kPage * kPage; }

void* Map(size_t bytes, int protection, void* over = nullptr) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (over != nullptr ? MAP_FIXED : 0);
  void* address = mmap(over, bytes, protection, flags, -1, 0);
  if (address != MAP_FAILED) return address;
  std::perror("GPU emulator: cannot reserve addresses");
  std::abort();
}

// Says why, and leaves the fault to happen again under the handler that was there before.
void ExplainFault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const int zone = ZoneOf(info->si_addr);
  const std::string_view text = zone == kPinned
                                    ? "GPU emulator: host code touched unallocated pinned memory\n"
                                    : "GPU emulator: host code touched device memory\n";
  if (zone != kPageable) std::ignore = write(STDERR_FILENO, text.data(), text.size());
  sigaction(SIGSEGV, &TheSpace().earlier_handler, nullptr);
}

void SetAccess(bool is_open) {
  const Space& space = TheSpace();
  if (space.key >= 0) {
    pkey_set(space.key, is_open ? 0 : PKEY_DISABLE_ACCESS);
    return;
  }
  for (int gpu = 0; gpu < kMostGpus; ++gpu) {
    if (const size_t used = space.zones[gpu].used; used > 0)
      mprotect(BaseOf(gpu), used, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

// mprotect visits every page table that a zone has ever had, so those around some freed bytes go as
// soon as no allocation needs them.
void DropPageTables(int gpu, size_t offset, size_t bytes) {
  constexpr size_t kTable = 512 * kPage;
  const Space& space = TheSpace();
  if (space.key >= 0 || space.accesses > 0) return;
  const std::map<size_t, size_t>& sizes = space.zones[gpu].sizes;
  const auto base = reinterpret_cast<uintptr_t>(BaseOf(gpu));
  const auto round_down = [&](size_t at) { return (base + at) / kTable * kTable; };
  const auto round_up = [&](size_t at) { return round_down(at + kTable - 1); };
  const auto after = sizes.lower_bound(offset);
  const size_t free_begin =
      after == sizes.begin() ? 0 : std::prev(after)->first + std::prev(after)->second;
  const size_t free_end = after == sizes.end() ? kZoneBytes : after->first;
  const uintptr_t begin = std::max(round_up(free_begin), round_down(offset));
  const uintptr_t end = std::min(round_down(free_end), round_up(offset + bytes));
  if (begin < end) Map(end - begin, PROT_NONE, BaseOf(gpu) + (begin - base));
}

// The offset of `span` free bytes, or kZoneBytes.
size_t FindRoom(const Zone& zone, size_t span) {
  for (size_t offset : {zone.next, size_t{0}}) {
    auto after = zone.sizes.lower_bound(offset);
    for (; after != zone.sizes.end() && after->first - kGranule < offset + span; ++after)
      offset = after->first - kGranule + PagesFor(after->second) + kPage;
    if (offset + span <= kZoneBytes) return offset;
  }
  return kZoneBytes;
}

}  // namespace

void ReserveAddresses() {
  Space& space = TheSpace();
  if (space.base != nullptr) return;
  space.base = static_cast<std::byte*>(Map(kZones * kZoneBytes, PROT_NONE));
  first_address = reinterpret_cast<uintptr_t>(space.base);
  allocated_bytes = static_cast<uint16_t*>(
      Map(kZones * kZoneBytes / kGranule * sizeof(uint16_t), PROT_READ | PROT_WRITE));
  if (std::getenv("PLC_EMULATED_NO_PKEYS") == nullptr)
    space.key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  if (space.key >= 0 &&
      pkey_mprotect(space.base, kMostGpus * kZoneBytes, PROT_READ | PROT_WRITE, space.key) != 0) {
    space.key = -1;
  }
  struct sigaction handler {};
  handler.sa_sigaction = ExplainFault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &space.earlier_handler);
}

int ZoneOf(const void* address) {
  const size_t zone = OffsetOf(address) / kZoneBytes;
  return first_address != 0 && zone < kZones ? static_cast<int>(zone) : kPageable;
}

void* Allocate(int zone_number, size_t bytes) {
  ReserveAddresses();
  Zone& zone = TheSpace().zones[zone_number];
  if (bytes > kZoneBytes) return nullptr;
  const size_t span = PagesFor(bytes) + kPage;
  const size_t offset = FindRoom(zone, span);
  if (offset == kZoneBytes) return nullptr;
  zone.next = offset + span;
  zone.used = std::max(zone.used, zone.next);
  zone.sizes[offset + kGranule] = bytes;

  std::byte* address = BaseOf(zone_number) + offset + kGranule;
  uint16_t* granules = allocated_bytes + OffsetOf(address) / kGranule;
  *std::fill_n(granules, bytes / kGranule, kGranule) = bytes % kGranule;
  if (zone_number == kPinned) mprotect(address - kGranule, PagesFor(bytes), PROT_READ | PROT_WRITE);
  const DeviceAccess access;
  Poison(address, bytes);
  return address;
}

size_t Release(void* address) {
  const int zone = ZoneOf(address);
  if (zone == kPageable) return 0;
  const auto allocation = TheSpace().zones[zone].sizes.extract(OffsetOf(address) % kZoneBytes);
  if (!allocation) return 0;
  const size_t bytes = allocation.mapped();
  std::fill_n(allocated_bytes + OffsetOf(address) / kGranule, bytes / kGranule + 1, 0);
  std::byte* pages = static_cast<std::byte*>(address) - kGranule;
  madvise(pages, PagesFor(bytes), MADV_DONTNEED);
  if (zone == kPinned) {
    mprotect(pages, PagesFor(bytes), PROT_NONE);
  } else {
    DropPageTables(zone, allocation.key(), bytes);
  }
  return bytes;
}

bool IsAllocated(const void* address, size_t bytes) {
  const int zone = ZoneOf(address);
  if (zone == kPageable || bytes > kZoneBytes) return false;
  const std::map<size_t, size_t>& sizes = TheSpace().zones[zone].sizes;
  const size_t offset = OffsetOf(address) % kZoneBytes;
  auto found = sizes.upper_bound(offset);
  if (found == sizes.begin()) return false;
  --found;
  return offset + bytes <= found->first + found->second;
}

std::string Describe(const void* address, size_t bytes) {
  const int zone = ZoneOf(address);
  const std::string size = StrCat(bytes, " bytes ");
  if (reinterpret_cast<uintptr_t>(address) < kPage) return size + "at a null pointer";
  if (zone == kPageable) return size + "of pageable host memory (or at a wild address)";
  const std::string place = zone == kPinned ? "in pinned memory" : StrCat("on GPU ", zone);
  const std::map<size_t, size_t>& sizes = TheSpace().zones[zone].sizes;
  const size_t offset = OffsetOf(address) % kZoneBytes;
  auto found = sizes.upper_bound(offset + kGranule);
  if (found != sizes.begin()) {
    --found;
    if (offset < found->first - kGranule + PagesFor(found->second) + kPage) {
      return StrCat(size, "at offset ", static_cast<int64_t>(offset - found->first),
                    " of an allocation of ", found->second, " bytes ", place);
    }
  }
  return StrCat(size, place, " that are freed, or were never allocated");
}

void Poison(void* address, size_t bytes) {
  auto* first = static_cast<std::byte*>(address);
  size_t filled = std::min(bytes, sizeof kPoison);
  if (filled > 0) std::memcpy(first, &kPoison, filled);
  while (filled < bytes) {
    const size_t more = std::min({filled, bytes - filled, 4 * kPage});
    std::memcpy(first + filled, first, more);
    filled += more;
  }
}

DeviceAccess::DeviceAccess() {
  if (TheSpace().accesses++ == 0) SetAccess(true);
}

DeviceAccess::~DeviceAccess() {
  if (--TheSpace().accesses == 0) SetAccess(false);
}

}  // namespace plc::emulator
