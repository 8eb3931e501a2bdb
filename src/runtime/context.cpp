// Resource and Context.
#include <unistd.h>

#include "os/machine.h"
#include "runtime/birth.h"
#include "runtime/domain.h"
#include "runtime/inbox.h"
#include "runtime/listing.h"
#include "runtime/relay.h"

namespace isobar::runtime {
namespace {

constexpr Seconds longest_feeding = 30s;
constexpr Seconds longest_lookup_pause = 500ms;

std::shared_ptr<Core> make_core(library::Passport passport) {
  auto core = std::make_shared<Core>(std::move(passport));
  const Turn turn{core->engine()};
  core->add(std::make_shared<Relay>(), Kind::none);
  return core;
}

std::shared_ptr<Core> core_as_started() {
  std::optional<Birth> birth = read_birth();
  if (!birth) return make_core({.home = client::Home::from_environment().root()});
  auto core = make_core({.token = birth->token});
  core->family = std::move(birth->family);
  return core;
}

}  // namespace

Resource::Resource(std::shared_ptr<Core> core, std::shared_ptr<Entity> entity, Kind kind,
                   const Listing& listing)
    : core_{std::move(core)}, entity_{std::move(entity)} {
  check_listing(listing);
  entity_->readers = listing.readers;
  entity_->writers = listing.writers;
  {
    const Turn turn{core_->engine()};
    address_ = core_->add(entity_, kind);
  }
  if (kind == Kind::operon) core_->open_door();
  try {
    if (listing.domain) core_->converse(*listing.domain, Op::join, Buffer::of(address_));
    if (!listing.name.empty()) publish(core_->residence(), address_, listing);
  } catch (const Error&) {
    close();
    throw;
  }
}

Resource::~Resource() { close(); }  // NOLINT(bugprone-exception-escape): only if memory runs out.

void Resource::close() {
  core_->residence().withdraw(address_.number);
  const Turn turn{core_->engine()};
  core_->remove(*entity_);
}

bool Resource::is_closed() const {
  const Turn turn{core_->engine()};
  return entity_->is_closed;
}

Context::Context(const Listing& listing) : Mailbox{core_as_started(), Kind::operon, listing} {
  if (!has_family()) return;
  os::write_all(STDERR_FILENO, birth_cry);
  // The starter's first message says that all siblings can be reached. It has to do the dialling,
  // as it may have no agent, and if it dies this process is killed.
  Turn turn{core_->engine()};
  auto& inbox = static_cast<Inbox&>(*entity_);
  const Filter from_parent{.from = family().parent};
  core_->engine().wait(turn, [&] { return inbox.has(from_parent); });
  inbox.take(from_parent);
}

Context::Context(const std::filesystem::path& home, const Listing& listing)
    : Mailbox{make_core({.home = client::Home{home}.root()}), Kind::operon, listing} {}

Context::~Context() {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  core_->residence().withdraw(address().number);
  {
    Turn turn{core_->engine()};
    const Relay& relay = *core_->find<Relay>(Core::relay_number);
    core_->engine().wait(
        turn, [&] { return !relay.is_feeding(); }, deadline_after(longest_feeding),
        Engine::Stopping::is_ignored);
  }
  core_->shut_down();
}

const std::string& Context::host() const { return core_->residence().host().name; }
const std::string& Context::user() const { return core_->residence().user().name; }
Grid Context::grid() const { return Grid{core_->residence().passport()}; }

bool Context::has_family() const { return core_->family.has_value(); }

const Context::Family& Context::family() const {
  if (const std::optional<Family>& family = core_->family) return *family;
  throw Error{ErrorCode::not_found, "this program was not started by Operons",
              "ask has_family() first"};
}

std::vector<Found> Context::find(const Query& query) {
  return look_up(core_->residence(), query, 0s);
}

Found Context::await(const Query& query, Seconds patience) {
  const Instant deadline = deadline_after(patience);
  for (Seconds pause = 5ms;; pause = std::min(2 * pause, longest_lookup_pause)) {
    if (std::vector<Found> found = find(query); !found.empty()) return std::move(found.front());
    if (os::now() >= deadline) throw nothing_matches(query);
    Turn turn{core_->engine()};
    core_->engine().wait(turn, [] { return false; }, std::min(deadline, os::now() + pause));
  }
}

void Context::join(const Address& domain, const Address& member) {
  core_->converse(domain, Op::join, Buffer::of(member));
}

void Context::leave(const Address& domain, const Address& member) {
  core_->converse(domain, Op::leave, Buffer::of(member));
}

std::vector<Address> Context::members(const Address& domain) { return descendants(*core_, domain); }

Message Context::take(const Address& mailbox, std::optional<Tag> tag) {
  std::optional<Message> message = try_take(mailbox, tag, forever);
  if (!message) throw out_of_time();
  return std::move(*message);
}

std::optional<Message> Context::try_take(const Address& mailbox, std::optional<Tag> tag,
                                         Seconds patience) {
  Turn turn{core_->engine()};
  const std::optional<Buffer> reply =
      core_->await(turn, *core_->ask(turn, mailbox, Op::take, encode_take(tag)),
                   deadline_after(patience), taking_grace);
  return reply ? std::optional{decode_taken(*reply)} : std::nullopt;
}

Path Context::path_to(const Address& resource) {
  Turn turn{core_->engine()};
  const PeerPtr peer = core_->exchange().peer_of(resource);
  core_->engine().wait(
      turn, [&] { return peer->out != nullptr || peer->path == Path::within || peer->failure; });
  throw_if(peer->failure);
  return peer->path;
}

}  // namespace isobar::runtime
