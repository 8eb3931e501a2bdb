#include "agent/watcher.h"

#include "agent/coordinator.h"
#include "agent/examiner.h"
#include "wire/watch.h"

namespace isobar::agent {

Task<> Watcher::answer(Stream& stream, const wire::WatchQuery& query) {
  wire::WatchReply reply;
  co_await logbook_.read(query, reply);
  if (query.facts()) *reply.mutable_facts() = facts_of(core_.self());
  if (query.activity()) {
    participant_.list_sessions(reply);
    timetable_.list_duties(reply);
  }
  co_await stream.send(wire::enclose(reply).SerializeAsString());
}

Task<> Watcher::serve(Stream& stream, const std::string& bytes) {
  const auto request = wire::parse<wire::WatchRequest>(bytes);
  if (request.has_probe()) co_return co_await serve_probe(core_, maps_, stream, request.probe());
  if (request.has_doctor()) co_return co_await serve_doctor(core_, maps_, stream, request.doctor());
  if (request.has_query()) co_return co_await answer(stream, request.query());
  wire::expect(request.has_event() && stream.peer().role == access::Role::host);
  alarm_.hear(wire::decode(request.event()));
  wire::post(stream, wire::done());
}

}  // namespace isobar::agent
