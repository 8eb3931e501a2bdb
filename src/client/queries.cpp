// The calls of Client that only read.
#include "client/client.h"
#include "client/link.h"
#include "wire/model.h"

namespace isobar::client {

Client::Client(const Home& home, const std::string& host)
    : link_{std::make_unique<Link>(home, host)} {}
Client::Client(std::unique_ptr<Link> link) : link_{std::move(link)} {}
Client::~Client() = default;

const directory::Directory& Client::directory() { return link_->directory(); }

std::vector<std::string> Client::names_of(const directory::Selection& selection) {
  std::vector<std::string> names;
  for (const directory::Host* host : directory().select(selection)) {
    if (host->may_answer() || !selection.lists.empty()) names.push_back(host->record->name);
  }
  if (!names.empty()) return names;
  throw Error{ErrorCode::not_found, "no host matches", "see `isobar hosts` and `isobar domains`"};
}

void Client::require(access::Right right) { link_->user(right); }

std::optional<network::Map> Client::map() {
  wire::Request request;
  request.mutable_get_map();
  const wire::Reply reply = link_->ask(nullptr, request);
  if (!reply.has_map()) return std::nullopt;
  return wire::decode(reply.map());
}

}  // namespace isobar::client
