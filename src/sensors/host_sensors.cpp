#include "sensors/host_sensors.h"

#include <array>

#include "forecast/forecaster.h"
#include "sensors/cpu_sensor.h"
#include "sensors/disk_sensor.h"
#include "sensors/hardware.h"
#include "sensors/network_sensor.h"
#include "sensors/script_sensor.h"

namespace isobar::sensors {
namespace {

using directory::Status;

constexpr Seconds settings_period = 10s;
constexpr Seconds slow_period = 5s;  // The kernel's load averages change no more often.
constexpr Seconds first_look_patience = 200ms;
constexpr Seconds quiet_after_probe = 5s;
constexpr Seconds quiet_after_start = 2s;

/// The directory gets round figures, so that an idle host has no news for the others.
double rounded(double value, double step) { return std::round(value / step) * step; }

class AllSensors final : public HostSensors {
 public:
  AllSensors(Surroundings surroundings, Instant now)
      : settings_files_{std::move(surroundings.settings_files)},
        cpu_{groups_, now},
        network_{surroundings.interface},
        home_{"disk_", std::move(surroundings.home)},
        quiet_until_{now + quiet_after_start} {
    adopt(load_settings(settings_files_));
    const Hardware hardware = find_hardware();
    status_.cores = hardware.cores;
    status_.machine_cores = hardware.machine_cores;
    status_.numa_nodes = hardware.numa_nodes;
    status_.machine_numa_nodes = hardware.machine_numa_nodes;
    status_.gpus = hardware.gpus;
    status_.machine_gpus = hardware.machine_gpus;
  }

  Status read(Instant now, bool is_probing, Journal& journal) override {
    if (is_probing) quiet_until_ = now + quiet_after_probe;
    if (now >= slow_due_) {
      slow_due_ = now + slow_period - 100ms;
      groups_.refresh();
      read_load(journal);
    }
    read_cpu(now, journal);
    read_memory(journal);
    const Traffic traffic = network_.read(now, is_probing, journal);
    status_.sending = traffic.sending;
    status_.receiving = traffic.receiving;
    status_.network_errors_per_s = traffic.errors_per_s;
    // These start threads, which the processors' reading would count as rivals.
    read_disks(now, journal);
    read_metrics(now, journal);
    follow_settings(now, journal);
    is_first_ = false;
    return status_;
  }

  const Settings& settings() const override { return settings_; }

 private:
  void read_cpu(Instant now, Journal& journal) {
    const Cpu cpu = cpu_.read(now, settings_.cpu_test && now >= quiet_until_);
    const double limit = std::min(cpu.limit, settings_.cpus.value_or(cpu.limit));
    status_.cpu_limit = limit;
    status_.cpus = static_cast<std::uint32_t>(std::ceil(limit));
    status_.machine_cpus = cpu.machine_count;
    idle_ = std::lerp(idle_, std::min(cpu.idle, limit), is_first_ ? 1 : 0.5);
    status_.idle_cpus = rounded(idle_, 0.1);
    status_.cpu_current = std::min(cpu.share.current, limit);
    status_.cpu_available = std::min(cpu.share.available, limit);
    if (is_first_) return;  // The mean since boot only stands in.
    journal.add("idle_cpus", std::min(cpu.idle, limit));
    journal.add("cpu_current", status_.cpu_current);
    available_.learn({journal.time, journal.add("cpu_available", status_.cpu_available)});
    // A past of other loads must not outvote the last readings, once they agree.
    recent_available_.push(status_.cpu_available);
    const auto [least, most] = std::ranges::minmax(recent_available_.values());
    status_.cpu_available =
        std::clamp(available_.next().value_or(forecast::Forecast{}).value, least, most);
  }

  void read_memory(Journal& journal) {
    const Memory machine = parse_memory(meminfo_.read());
    const Memory ours = groups_.confine(machine);
    status_.machine_memory = machine.total;
    status_.memory_total = std::min(ours.total, settings_.memory.value_or(ours.total));
    status_.memory_free =
        journal.add("memory_free_bytes", std::min(ours.free, status_.memory_total));
    status_.swap_total = machine.swap_total;
    status_.swap_free = journal.add("swap_free_bytes", machine.swap_free);
  }

  void read_load(Journal& journal) {
    if (const auto load = number_at(loadavg_.read()))
      status_.load = rounded(journal.add("load", *load), 0.1);
    for (Pressure& pressure : pressures_) {
      if (const auto share = parse_pressure(pressure.file.read()))
        status_.*pressure.field = rounded(journal.add(pressure.series, *share), 0.01);
    }
  }

  void read_disks(Instant now, Journal& journal) {
    const bool may_test = settings_.disk_test && now >= quiet_until_;
    const Disk& home = home_.read(now, may_test, journal, is_first_ ? first_look_patience : 0s);
    status_.disk_total = home.total;
    status_.disk_free = home.free;
    status_.disk_read_speed = home.read_speed;
    status_.disk_write_speed = home.write_speed;
    for (auto& [name, disk] : disks_) disk.read(now, may_test, journal);
  }

  void read_metrics(Instant now, Journal& journal) {
    status_.metrics.clear();
    for (auto& [name, script] : scripts_) {
      if (const std::optional<double> value = script.read(now, journal))
        status_.metrics.emplace_back(name, *value);
    }
  }

  void follow_settings(Instant now, Journal& journal) {
    try {
      if (std::optional<Settings> fresh = loading_.take()) {
        adopt(std::move(*fresh));
        settings_complaint_.clear();
      }
    } catch (const Error& error) {
      settings_complaint_.raise(error.within("the settings stay as they were").what(), journal);
    }
    loading_.repeat(now, settings_period,
                    [files = settings_files_] { return load_settings(files); });
  }

  /// Sensors whose settings are unchanged carry on.
  void adopt(Settings settings) {
    settings_ = std::move(settings);
    std::erase_if(disks_, [&](const auto& entry) {
      return !settings_.disks.contains(entry.first) ||
             settings_.disks[entry.first] != entry.second.folder();
    });
    std::erase_if(scripts_, [&](const auto& entry) {
      return !settings_.metrics.contains(entry.first) ||
             settings_.metrics[entry.first] != entry.second.script();
    });
    for (const auto& [name, folder] : settings_.disks)
      disks_.try_emplace(name, "disk/" + name + "/", folder);
    for (const auto& [name, script] : settings_.metrics) scripts_.try_emplace(name, name, script);
  }

  struct Pressure {
    std::string_view series;
    double Status::* field;
    KernelFile file;
  };

  std::vector<os::path> settings_files_;
  Settings settings_;
  Background<Settings> loading_;
  Complaint settings_complaint_;

  ControlGroups groups_;
  CpuSensor cpu_;
  forecast::Forecaster available_;
  forecast::Window recent_available_{3};
  KernelFile meminfo_{"/proc/meminfo"};
  KernelFile loadavg_{"/proc/loadavg"};
  std::array<Pressure, 3> pressures_{
      {{"cpu_pressure", &Status::cpu_pressure, KernelFile{"/proc/pressure/cpu"}},
       {"memory_pressure", &Status::memory_pressure, KernelFile{"/proc/pressure/memory"}},
       {"io_pressure", &Status::io_pressure, KernelFile{"/proc/pressure/io"}}}};
  NetworkSensor network_;
  DiskSensor home_;
  std::map<std::string, DiskSensor> disks_;
  std::map<std::string, ScriptSensor> scripts_;

  Status status_;
  double idle_ = 0;
  Instant quiet_until_;
  Instant slow_due_;
  bool is_first_ = true;
};

}  // namespace

std::unique_ptr<HostSensors> open_sensors(Surroundings surroundings, Instant now) {
  return std::make_unique<AllSensors>(std::move(surroundings), now);
}

}  // namespace isobar::sensors
