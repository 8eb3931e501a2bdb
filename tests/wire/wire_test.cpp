#include "support/checks.h"
#include "support/small_map.h"
#include "wire/credentials.h"
#include "wire/directory.h"
#include "wire/model.h"
#include "wire/warrant.h"

namespace isobar::test {
namespace {

using access::Role;
using testing::HasSubstr;
using transport::Credentials;
using transport::Key;

TEST(Wire, MapSurvivesTheTrip) {
  const network::Map map = small_map(250ms);
  const network::Map again = wire::decode(wire::encode(map));
  EXPECT_EQ(again.round_trip({1, 3}), 250ms);
  EXPECT_EQ(again.measured, map.measured);
  ASSERT_EQ(again.links.size(), map.links.size());
  for (std::size_t i = 0; i < map.links.size(); ++i) {
    EXPECT_EQ(again.links[i].paths.blocks, map.links[i].paths.blocks);
    EXPECT_EQ(again.links[i].capacity, map.links[i].capacity);
  }
}

TEST(Wire, DamagedMapIsRefusedOrStillUsable) {
  const std::string bytes = wire::encode(small_map()).SerializeAsString();
  check_property([&] {
    std::string damaged = bytes;
    damaged[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()))] =
        *rc::gen::arbitrary<char>();
    wire::Map message;
    network::Map map;
    if (!message.ParseFromString(damaged) ||
        !error_of([&] { map = wire::decode(message); }).empty())
      return;
    for (const network::Link& link : map.links)
      RC_ASSERT(map.names(link.paths.sources()).size() <= map.hosts.size());
  });
}

TEST(Wire, PartOfARecordIsCompletedOrMissed) {
  directory::HostRecord record{
      .id = HostId::from_bytes("id"), .revision = 1, .name = "n1", .admission = {"owner"}};
  gossip::View view{std::make_shared<gossip::Roster>(), 150s};
  const auto arrival = [&](gossip::Detail detail) {
    const gossip::Message sent{
        .news = {gossip::News{{std::make_shared<directory::HostRecord>(record)}, detail}}};
    return wire::decode(wire::encode(sent), view);
  };
  EXPECT_TRUE(arrival(gossip::Detail::status).has_gaps);
  const HostIndex host = view.add(record.id).value_or(0);
  view.put(host, arrival(gossip::Detail::whole).news.at(0).record, gossip::Detail::whole, host);

  record.status.cpus = 8;
  ++record.sequence;
  EXPECT_TRUE(arrival(gossip::Detail::renewal).has_gaps);
  const auto completed = arrival(gossip::Detail::status).news.at(0).record;
  EXPECT_EQ(completed->name, "n1");
  EXPECT_EQ(completed->status.cpus, 8);
  ++record.revision;
  EXPECT_TRUE(arrival(gossip::Detail::status).has_gaps);
}

TEST(Token, EverySlipOfOneLetterIsNoticed) {
  wire::Token token;
  token.set_secret("0123456789abcdef");
  const std::string text = wire::to_text(token);
  EXPECT_EQ(wire::parse_token(" " + text + "\r\n").secret(), token.secret());
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string slipped = text;
    slipped[i] = text[i] == 'A' ? 'B' : 'A';
    EXPECT_THAT(error_of([&] { wire::parse_token(slipped); }), HasSubstr("wrong or incomplete"));
    EXPECT_THAT(error_of([&] { wire::parse_token(text.substr(0, i)); }),
                HasSubstr("wrong or incomplete"));
  }
}

TEST(Warrant, OnlyAUserOfThisGridCanSignAndNobodyCanAlter) {
  const Credentials authority = transport::make_authority();
  const access::Identity admin{
      .role = Role::user, .name = "admin", .rights = {access::Right::admin}};
  const Credentials user = certify(authority, admin, Key::generate());
  const Credentials issuer =
      certify(authority, {.role = Role::issuer, .name = "n1"}, Key::generate());
  const Credentials host = certify(issuer, {.role = Role::host, .name = "admin"}, Key::generate());
  const Credentials foreigner = certify(transport::make_authority(), admin, Key::generate());

  wire::Claim claim;
  claim.mutable_run()->add_words("true");
  const WallTime now = os::wall_now();
  wire::WarrantReader reader{authority.key.id()};
  const auto refusal = [&](const wire::Warrant& warrant) {
    return error_of([&] { reader.read(warrant, now); });
  };
  wire::Warrant warrant = sign(claim, user, {}, {}, now);
  EXPECT_EQ(reader.read(warrant, now).claim.run().words(0), "true");
  warrant.mutable_claim()->back() ^= 1;
  EXPECT_THAT(refusal(warrant), HasSubstr("not signed by a user"));
  EXPECT_THAT(refusal(sign(claim, host, {}, {}, now)), HasSubstr("not signed by a user"));
  EXPECT_THAT(refusal(sign(claim, {host.key, user.chain}, {}, {}, now)),
              HasSubstr("not signed by a user"));
  EXPECT_THAT(refusal(sign(claim, foreigner, {}, {}, now)), HasSubstr("another grid"));
}

}  // namespace
}  // namespace isobar::test
