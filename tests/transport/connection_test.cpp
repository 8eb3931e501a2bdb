#include "transport/connection.h"

#include <csignal>

#include <sys/socket.h>

#include "support/checks.h"

namespace isobar::test {
namespace {

using access::Role;
using transport::Connection;
using transport::Credentials;
using transport::Key;
using transport::Side;
using transport::Stream;
using transport::Task;

struct Grid {
  Credentials authority = transport::make_authority();
  Credentials issuer =
      certify(authority, {.role = Role::issuer, .name = "issuer"}, Key::generate());
  Credentials host =
      certify(issuer, {.role = Role::host, .name = "host", .owner = "owner"}, Key::generate());
};

/// The two ends of a socket pair, each with its own credentials.
class Pair {
 public:
  Pair(const Grid& grid, const Credentials* dialer) {
    std::signal(SIGPIPE, SIG_IGN);
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    std::vector<Task<>> sides;
    sides.push_back(start(near, os::Fd{ends[0]}, {grid.host.authority(), dialer}, Side::dialer));
    sides.push_back(
        start(far, os::Fd{ends[1]}, {grid.host.authority(), &grid.host}, Side::listener));
    refusal = error_of([&] { loop.run_until_done(loop.all(std::move(sides))); });
  }
  ~Pair() { loop.shut_down(); }

  transport::Loop loop;
  std::shared_ptr<Connection> near;
  std::shared_ptr<Connection> far;
  std::deque<Stream> accepted;
  std::string refusal;

 private:
  Task<> start(std::shared_ptr<Connection>& end, os::Fd socket, transport::TlsContext tls,
               Side side) {
    transport::Channel channel{{loop, std::move(socket)}};
    const access::Identity peer = co_await channel.secure(tls, side, transport::never);
    end = Connection::start(loop, std::move(channel), peer, side,
                            [this](Stream stream) { accepted.push_back(std::move(stream)); });
  }
};

TEST(Tls, EachSideLearnsWhoTheOtherIs) {
  const Grid grid;
  const Credentials user =
      certify(grid.authority, {.role = Role::user, .name = "user", .rights = {access::Right::run}},
              Key::generate());
  const Pair pair{grid, &user};
  ASSERT_EQ(pair.refusal, "");
  EXPECT_EQ(pair.near->peer().key, grid.host.key.id());
  EXPECT_EQ(pair.near->peer().owner, "owner");
  EXPECT_EQ(pair.far->peer().rights.to_string(), "read,run");
  EXPECT_EQ((Pair{grid, nullptr}.far->peer().role), Role::stranger);
}

TEST(Tls, RefusesChainsThatOverreach) {
  const Grid grid;
  const access::Identity admin{
      .role = Role::user, .name = "admin", .rights = {access::Right::admin}};
  const Credentials from_issuer = certify(grid.issuer, admin, Key::generate());
  const Credentials from_host = certify(grid.host, admin, Key::generate());
  Credentials padded = from_issuer;
  padded.chain.erase(padded.chain.begin() + 1);
  const Credentials lent =
      certify(certify(grid.authority, admin, Key::generate()),
              {.role = Role::delegate, .rights = {access::Right::run}}, Key::generate());
  Credentials shuffled =
      certify(certify(lent, admin, Key::generate()),
              {.role = Role::delegate, .rights = {access::Right::run}}, Key::generate());
  std::swap(shuffled.chain[1], shuffled.chain[2]);
  const Grid other;
  for (const Credentials* credentials :
       {&from_issuer, &from_host, &std::as_const(padded), &std::as_const(shuffled), &other.host}) {
    const Pair pair{grid, credentials};
    EXPECT_EQ(pair.far, nullptr);
    EXPECT_THAT(pair.refusal, testing::HasSubstr("the certificate"));
  }
}

Task<> overtake(Pair& pair) {
  Stream stalled = pair.near->open();
  for (int i = 0; i < 64; ++i) stalled.post(std::string(100'000, static_cast<char>(i)));
  EXPECT_TRUE(stalled.is_backed_up());
  stalled.close();
  Stream quick = pair.near->open();
  quick.post("hello");
  while (pair.accepted.size() < 2)
    co_await asio::post(pair.loop.get_executor(), asio::use_awaitable);
  const auto greeting = co_await pair.accepted[1].receive();
  EXPECT_EQ(greeting, "hello");

  int count = 0;
  while (const auto message = co_await pair.accepted[0].receive())
    EXPECT_EQ(message->back(), count++);
  EXPECT_EQ(count, 64);
}

TEST(Connection, StalledStreamHoldsUpNoOtherAndLosesNothing) {
  const Grid grid;
  Pair pair{grid, &grid.host};
  pair.loop.run_until_done(overtake(pair));
}

Task<> send_too_much(Pair& pair) {
  Stream stream = pair.near->open();
  stream.post(std::string(20'000, 'x'));
  co_await stream.receive();
}

TEST(Connection, StrangerIsCutOffPastItsLimit) {
  Pair pair{Grid{}, nullptr};
  EXPECT_NE(error_of([&] { pair.loop.run_until_done(send_too_much(pair)); }), "");
  EXPECT_FALSE(pair.far->is_open());
}

}  // namespace
}  // namespace isobar::test
