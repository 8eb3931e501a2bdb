#include "sensors/disk_sensor.h"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "os/machine.h"
#include "sensors/kernel_file.h"

namespace isobar::sensors {
namespace {

constexpr Seconds look_period = 10s;
constexpr Seconds look_patience = 10s;
constexpr Seconds speed_test_period = 6h;
constexpr Bytes speed_test_size{8 << 20};
constexpr Bytes least_space_to_test{256 << 20};

}  // namespace

DiskSensor::Look DiskSensor::look_at(const os::path& folder) {
  const std::string action = "look at " + quoted(folder.native());
  struct statvfs space{};
  struct stat place{};
  os::check(::statvfs(folder.c_str(), &space), action);
  os::check(::stat(folder.c_str(), &place), action);
  return {
      os::now(),
      {space.f_blocks * space.f_frsize},
      {space.f_bavail * space.f_frsize},
      parse_disk(KernelFile{"/proc/diskstats"}.read(), major(place.st_dev), minor(place.st_dev))};
}

std::optional<DiskSpeeds> test_disk(const os::path& folder, Bytes test_size) {
  std::string name = folder / ".isobar-speed-XXXXXX";
  const os::Fd file{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file) return std::nullopt;
  ::unlink(name.c_str());
  std::string block(96 << 10, 0);
  std::ranges::generate(block, [engine = std::minstd_rand{os::random_seed().value}]() mutable {
    return static_cast<char>(engine());
  });

  const Instant start = os::now();
  Bytes size;
  for (; size < test_size; size += {block.size()}) {
    if (!os::write_all(file.get(), block)) return std::nullopt;
  }
  if (::fdatasync(file.get()) < 0) return std::nullopt;
  const Bandwidth write_speed = size / (os::now() - start);

  ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  const Instant uncached = os::now();
  for (off_t at = 0; static_cast<std::uint64_t>(at) < size.count; at += std::ssize(block)) {
    if (::pread(file.get(), block.data(), block.size(), at) <= 0) return std::nullopt;
  }
  return DiskSpeeds{size / (os::now() - uncached), write_speed};
}

void DiskSensor::note(const Look& look, Journal& journal) {
  complaint_.clear();
  disk_.total = look.total;
  disk_.free = journal.add(prefix_ + "free_bytes", look.free);
  const Look before = std::exchange(last_look_, look);
  if (!before.counters || !look.counters || look.counters->busy < before.counters->busy) return;
  const Seconds time = look.time - before.time;
  journal.add(prefix_ + "reading_bps",
              8 * (look.counters->read_bytes - before.counters->read_bytes) / time.count());
  journal.add(prefix_ + "writing_bps",
              8 * (look.counters->written_bytes - before.counters->written_bytes) / time.count());
  journal.add(prefix_ + "busy",
              std::min(1.0, (look.counters->busy - before.counters->busy) / time));
}

const Disk& DiskSensor::read(Instant now, bool may_test, Journal& journal, Seconds patience) {
  looking_.repeat(now, look_period, [folder = folder_] { return look_at(folder); });
  try {
    if (const std::optional<Look> look = looking_.take(patience)) note(*look, journal);
  } catch (const Error& error) {
    disk_.free = {};
    complaint_.raise(error.what(), journal);
  }
  if (looking_.is_pending() && now - looking_.started() > look_patience) {
    disk_.free = {};
    complaint_.raise(
        fmt::format("{} does not answer, and counts as full until it does; check its mount",
                    quoted(folder_.native())),
        journal);
  }

  if (const std::optional<DiskSpeeds> speeds = testing_.take().value_or(std::nullopt)) {
    disk_.read_speed = {journal.add(prefix_ + "read_speed_bps", speeds->read.bits_per_second)};
    disk_.write_speed = {journal.add(prefix_ + "write_speed_bps", speeds->write.bits_per_second)};
  }
  if (may_test && disk_.free >= least_space_to_test)
    testing_.repeat(now, speed_test_period,
                    [folder = folder_] { return test_disk(folder, speed_test_size); });
  return disk_;
}

}  // namespace isobar::sensors
