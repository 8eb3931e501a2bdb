#include "agent/monitor.h"

#include "base/statistics.h"
#include "wire/model.h"

namespace isobar::agent {
namespace {

constexpr Seconds period = 1s;
constexpr Seconds first_period = 100ms;
constexpr std::uint64_t samples_per_record = 10;
constexpr std::uint64_t samples_per_pruning = 3600;

double forecast_after(forecast::Forecaster& forecaster, double sample) {
  forecaster.learn(sample);
  return forecaster.next().value_or(forecast::Forecast{}).value;
}

}  // namespace

Monitor::Monitor(Core& core, const probes::Responder& responder, const client::Home& home)
    : core_{core}, responder_{responder}, disk_folder_{home.root()} {
  status_.disk_free = sensors::free_space(disk_folder_);
  sample();  // Against zero, so the mean since boot stands in until the first period is over.
  report();
  core.loop.spawn(sample_forever());
  core.loop.spawn(watch_disk());
}

void Monitor::sample() {
  const os::ProcessorUse now = os::processor_use();
  const sensors::Cpu cpu = sensors::cpu_between(std::exchange(processors_, now), now);
  status_.cpus = cpu.count;
  status_.cpu_available = forecast_after(cpu_available_, cpu.available);
  status_.idle_cpus = forecast_after(idle_cpus_, cpu.idle);
  unrecorded_cpu_.push_back(cpu.available);

  const sensors::Memory memory = sensors::parse_memory(os::read_file("/proc/meminfo"));
  status_.memory_total = memory.total;
  status_.memory_free = memory.free;

  const auto bytes = sensors::parse_interface_bytes(os::read_file("/proc/net/dev", {16 << 20}),
                                                    core_.self().interface);
  for (const auto& [meter, counter] :
       {std::pair{&sending_, bytes.sent}, {&receiving_, bytes.received}}) {
    if (responder_.is_in_session()) {
      meter->skip();
    } else {
      meter->read(counter, os::now());
    }
  }
  // Loopback carries every agent of the machine, and the agents' own chatter is not worth a
  // mention.
  const auto notable = [&](Bandwidth rate) {
    return core_.self().interface != "lo" && rate > megabits(0.2) ? rate : Bandwidth{};
  };
  status_.sending = notable(sending_.lasting());
  status_.receiving = notable(receiving_.lasting());
}

void Monitor::report() {
  status_.running = core_.running;
  core_.report(status_);
}

void Monitor::record() {
  const double cpu = sum(unrecorded_cpu_) / static_cast<double>(unrecorded_cpu_.size());
  unrecorded_cpu_.clear();
  core_.store.submit([cpu, status = status_, now = os::wall_now()](store::Tables& tables) {
    tables.history().add_sample("cpu_available", {now, cpu});
    tables.history().add_sample("memory_free_bytes",
                                {now, static_cast<double>(status.memory_free.count)});
    tables.history().add_sample("disk_free_bytes",
                                {now, static_cast<double>(status.disk_free.count)});
  });
}

Task<> Monitor::sample_forever() {
  for (std::uint64_t count = 0;; ++count) {
    co_await transport::sleep_until(os::now() + (count == 0 ? first_period : period));
    try {
      sample();
    } catch (const Error& error) {
      os::log(error.what());
      continue;
    }
    report();
    if (count % samples_per_record == 0) record();
    if (count % samples_per_pruning == 0)
      core_.store.submit([](store::Tables& tables) {
        tables.prune(os::wall_now());
        tables.history().prune();
      });
  }
}

Task<> Monitor::watch_disk() {
  Bytes free;
  const std::function<void(std::stop_token)> read = [&](const std::stop_token&) {
    free = sensors::free_space(disk_folder_);
  };
  while (true) {
    co_await transport::sleep_until(os::now() + samples_per_record * period);
    co_await core_.loop.offload(read);
    status_.disk_free = free;
  }
}

Task<> Monitor::serve(Stream& stream, const wire::SensingRequest& request) {
  const std::string& series = request.series();
  wire::Reply reply;
  const store::Store::Work read = [&, history = reply.mutable_sensing()](store::Tables& tables) {
    if (series.empty()) {
      for (const std::string& name : tables.history().series()) history->add_series(name);
    }
    for (const store::Sample& sample : tables.history().samples(series)) {
      history->add_times_s(wire::encode(sample.time));
      history->add_values(sample.value);
    }
  };
  co_await core_.in_store(read);
  wire::post(stream, reply);
}

}  // namespace isobar::agent
