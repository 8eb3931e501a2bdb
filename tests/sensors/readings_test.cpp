#include "sensors/readings.h"

#include "sensors/traffic_meter.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

TEST(Cpu, CountsOnlyUsableCoresAndTheirRivals) {
  const auto cpu = [](const std::vector<unsigned>& usable) {
    return sensors::cpu_between({}, os::parse_processor_use("cpu  100 0 0 100 0 0 0 0\n"
                                                            "cpu0 100 0 0 0 0 0 0 0\n"
                                                            "cpu1 0 0 0 90 10 0 0 0\n"
                                                            "procs_running 4\n",
                                                            usable));
  };
  EXPECT_EQ(cpu({0}).available, 0.25);
  EXPECT_EQ(cpu({1}).available, 1);
  EXPECT_EQ(cpu({0, 1}).count, 2);
  EXPECT_EQ(cpu({0, 1}).idle, 1);
}

TEST(Readings, FindTheirLines) {
  EXPECT_EQ(
      sensors::parse_memory("MemTotal: 8 kB\nMemFree: 1 kB\nMemAvailable:  4 kB\n").free.count,
      4096);
  const auto bytes = sensors::parse_interface_bytes(
      " veth0: 9 0 0 0 0 0 0 0 9 0\n  eth0:11 0 0 0 0 0 0 0 22 0\n", "eth0");
  EXPECT_EQ(bytes.received.count, 11);
  EXPECT_EQ(bytes.sent.count, 22);
}

TEST(TrafficMeter, CountsOnlyWhatLasts) {
  sensors::TrafficMeter meter;
  const auto read = [&](std::uint64_t second, std::uint64_t megabytes) {
    meter.read({megabytes * 1'000'000}, Instant{second * 1s});
  };
  for (std::uint64_t second = 0; second < 20; ++second) read(second, second);
  EXPECT_EQ(meter.lasting(), Bandwidth{});
  read(20, 25);
  EXPECT_EQ(meter.lasting(), megabits(8));
  read(21, 25);
  EXPECT_EQ(meter.lasting(), Bandwidth{});
}

}  // namespace
}  // namespace isobar::test
