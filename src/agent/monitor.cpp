#include "agent/monitor.h"

#include "wire/model.h"

namespace isobar::agent {
namespace {

constexpr Seconds sampling_period = 1s;
constexpr Seconds first_sampling_period = 100ms;
constexpr std::uint64_t samples_per_flush = 60;
constexpr std::uint64_t samples_per_pruning = 600;

void add_point(wire::SensingReply& reply, WallTime time, double value) {
  reply.add_times_s(wire::encode(time));
  reply.add_values(value);
}

}  // namespace

Monitor::Monitor(Core& core, const probes::Responder& responder, const client::Home& home)
    : core_{core},
      responder_{responder},
      home_{home.root()},
      sensors_{sensors::open_sensors(
          {.home = home.root(),
           .settings_files = {home.root() / "settings.toml",
                              home.host_folder(core.self().name) / "settings.toml"},
           .interface = core.self().interface},
          os::now())} {
  sample();
  core.loop.spawn(sample_forever());
}

void Monitor::sample() {
  journal_.time = std::chrono::round<std::chrono::milliseconds>(os::wall_now());
  try {
    booking_.on_sensed(sensors_->read(os::now(), responder_.is_in_session(), journal_), os::now());
  } catch (const std::exception& failure) {  // As when no thread can be had.
    os::log(failure.what());
  }
  for (const std::string& complaint : std::exchange(journal_.complaints, {})) os::log(complaint);
  report();
}

void Monitor::report() {
  booking_.on_running(core_.running, os::now());
  core_.report(booking_.forecast());
}

void Monitor::flush() {
  const auto batch =
      std::make_shared<const decltype(journal_.series)>(std::exchange(journal_.series, {}));
  unstored_ = batch;
  core_.store.submit([batch](store::Tables& tables) {
    for (const auto& [name, samples] : *batch) tables.history().add(name, samples);
  });
}

Task<> Monitor::sample_forever() {
  Instant due = os::now() + first_sampling_period;
  for (std::uint64_t count = 0;; ++count) {
    co_await transport::sleep_until(due);
    sample();
    due = std::max(due, os::now() - sampling_period / 2) + sampling_period;
    if (count % samples_per_flush != 0 || !unstored_.expired()) continue;
    flush();
    if (count % samples_per_pruning != 0) continue;
    core_.store.submit([](store::Tables& tables) {
      tables.prune(os::wall_now());
      tables.history().prune();
    });
  }
}

Task<> Monitor::serve(Stream& stream, const wire::SensingRequest& request) {
  flush();
  wire::Reply reply;
  const store::Store::Work read = [&request,
                                   &answer = *reply.mutable_sensing()](store::Tables& tables) {
    if (request.series().empty()) {
      for (const auto& [name, sample] : tables.history().latest()) {
        answer.add_series(name);
        add_point(answer, sample.time, sample.value);
      }
    }
    for (const store::Point& point : tables.history().points(request.series())) {
      add_point(answer, point.time, point.value);
      answer.add_counts(point.count);
      answer.add_spans_s(point.span_s);
    }
  };
  co_await core_.in_store(read);
  wire::post(stream, reply);
}

}  // namespace isobar::agent
