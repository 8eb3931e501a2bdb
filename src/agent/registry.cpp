#include "agent/registry.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include "agent/gate.h"
#include "wire/directory.h"

namespace isobar::agent {
namespace {
constexpr std::size_t largest_resource = 4 << 10;
}

Registry::Registry(Core& core) : core_{core} {
  core.store.call([&](store::Tables& tables) {
    for (const std::string& bytes : tables.resources()) {
      const directory::Resource resource = wire::decode(wire::parse<wire::Resource>(bytes));
      entries_[resource.name] = {resource};
    }
  });
  tidy();
}

void Registry::tidy() {
  std::erase_if(entries_, [&, now = os::wall_now()](const auto& entry) {
    if (entry.second.resource.expires >= now) return false;
    core_.store.submit(
        [name = entry.first](store::Tables& tables) { tables.put_resource(name, ""); });
    return true;
  });
  if (core_.self().has_resources == entries_.empty())
    core_.revise([&](directory::HostRecord& record) { record.has_resources = !entries_.empty(); });
}

Task<> Registry::serve_signed(Stream& stream, const wire::Warrant& warrant) {
  const Authorised request =
      co_await authorise(core_, warrant, wire::Claim::kRegistration, stream.peer().key);
  wire::Registration registration = request.claim.registration();
  const auto taken = entries_.find(registration.resource().name());
  const bool overrules = registration.is_withdrawn() && taken != entries_.end() &&
                         (request.user.is_admin() || access::is_owner(core_.policy, request.user));
  std::string user = overrules ? taken->second.resource.user : request.user.name;
  co_await serve(stream, std::move(registration), std::move(user));
}

Task<> Registry::serve(Stream& stream, wire::Registration request, std::string user) {
  tidy();
  request.mutable_resource()->set_user(user);
  const directory::Resource resource = wire::decode(request.resource());
  const std::string& name = resource.name;
  const auto taken = entries_.find(name);
  if (taken != entries_.end() && taken->second.resource.user != user) {
    throw Error{ErrorCode::refused,
                fmt::format("someone else has registered {} on {}", name, core_.self().name),
                "choose another name"};
  }
  if (request.is_withdrawn()) {
    if (entries_.erase(name) == 0) {
      throw Error{ErrorCode::not_found,
                  fmt::format("{} has no resource named {}", core_.self().name, name),
                  "see `isobar find --all`"};
    }
  } else if (request.ByteSizeLong() > largest_resource ||
             (taken == entries_.end() && entries_.size() >= directory::Resource::most_per_host)) {
    throw Error{ErrorCode::bad_input,
                fmt::format("a host keeps at most {} resources of 4 KiB each",
                            directory::Resource::most_per_host),
                "register less"};
  } else {
    entries_[name] = {resource, request.is_held() ? &stream : nullptr};
  }
  const std::string kept =
      request.is_withdrawn() || request.is_held() ? "" : request.resource().SerializeAsString();
  const store::Store::Work save = [&](store::Tables& tables) { tables.put_resource(name, kept); };
  co_await core_.in_store(save);
  tidy();
  wire::post(stream, wire::done());
  if (!request.is_held()) co_return;
  try {
    co_await stream.receive();
  } catch (const Error&) {
    stream.close();  // However its holder went, the resource goes too.
  }
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.holder == &stream; });
  tidy();
}

wire::Reply Registry::matching(const std::string& pattern) {
  tidy();
  wire::Reply reply;
  wire::Resources& found = *reply.mutable_resources();
  for (const auto& [name, entry] : entries_) {
    if (::fnmatch(pattern.c_str(), name.c_str(), 0) == 0)
      *found.add_resources() = wire::encode(entry.resource);
  }
  return reply;
}

}  // namespace isobar::agent
