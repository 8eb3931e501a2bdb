#include "access/policy.h"

#include "access/entitlement.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using access::Identity;
using access::Rights;
using testing::HasSubstr;

Identity user(std::string name, std::string_view rights) {
  return {.role = access::Role::user, .name = std::move(name), .rights = Rights::parse(rights)};
}

TEST(Rights, AdminHoldsAllAndEachHoldsRead) {
  EXPECT_EQ(Rights::parse("admin").to_string(), "read,measure,files,run,admin");
  EXPECT_EQ(Rights::parse("run").to_string(), "read,run");
  EXPECT_THAT(error_of([] { Rights::parse("root"); }), HasSubstr("choose among"));
}

TEST(Policy, HostTakesOnlyItsOwnerAndGuests) {
  access::Charter charter;
  charter.put({access::Topic::member, "team", "member"});
  access::HostPolicy policy{.admission = {.owner = "owner", .guests = {"@team"}}};
  const auto refusal = [&](const Identity& who) {
    return error_of([&] { check_admitted(policy, charter, who); });
  };
  EXPECT_EQ(refusal(user("owner", "run")), "");
  EXPECT_EQ(refusal(user("member", "run")), "");
  EXPECT_THAT(refusal(user("other", "admin")), HasSubstr("has not allowed other"));
  policy.admission.denied = {"member"};
  EXPECT_THAT(refusal(user("member", "run")), HasSubstr("has not allowed member"));
  policy.owner_key = KeyId::from_bytes("the owner's");
  EXPECT_THAT(refusal(user("owner", "admin")), HasSubstr("another user named owner"));
  policy.admission.measure_only = true;
  EXPECT_THAT(refusal(user("owner", "run")), HasSubstr("only takes measurements"));
}

TEST(Policy, GuestsNeverGetRootsAccount) {
  access::HostPolicy policy{.agent_is_root = true};
  for (const char* guest : {"guest", "guest=0", "guest=4294967295", "guest=x"}) {
    EXPECT_THAT(error_of([&] { allow_guest(policy, guest); }), HasSubstr("unprivileged uid"))
        << guest;
  }
  for (const char* pool : {"0-10", "10-5", "1-4294967295"})
    EXPECT_THAT(error_of([&] { access::AccountPool::parse(pool); }), HasSubstr("unprivileged"))
        << pool;
}

TEST(Entitlement, NearestListDecidesAndAReservationOverrides) {
  const WallTime now{1000h};
  access::Charter charter;
  const auto rights = [&](const char* site, const char* host) {
    return rights_on(charter, user("guest", "measure"), access::lineage_of(site, "", host), now)
        .to_string();
  };
  charter.put({access::Topic::member, "team", "guest"});
  charter.put({access::Topic::grant, "/west", "@team", {"run"}});
  charter.put({access::Topic::grant, "w2", "everyone", {"read"}});
  EXPECT_EQ(rights("east", "e1"), "read,measure");
  EXPECT_EQ(rights("west", "w1"), "read,run");
  EXPECT_EQ(rights("west", "w2"), "read");
  charter.put({.topic = access::Topic::alias,
               .subject = "theirs",
               .values = {"w1"},
               .users = {"other"},
               .until = now + 1s});
  charter.put({.topic = access::Topic::alias,
               .subject = "over",
               .values = {"e1"},
               .users = {"guest"},
               .until = now});
  EXPECT_EQ(rights("west", "w1"), "read");
  EXPECT_EQ(rights("east", "e1"), "read,measure");
}

TEST(Entitlement, NoChainOfDelegationsGainsARight) {
  const WallTime now{1000h};
  const auto lists = rc::gen::element<std::string>("read", "measure", "run", "files,run", "admin");
  const auto hosts =
      rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>("n1", "n2"));
  check_property([&] {
    Identity holder = user("lender", *lists);
    for (int step = 0; step < 4; ++step) {
      const Identity lender = holder;
      const Identity lent{.role = access::Role::delegate,
                          .rights = Rights::parse(*lists),
                          .hosts = *rc::gen::resize(2, hosts),
                          .expires = now + 1h * *rc::gen::inRange(1, 9)};
      if (!error_of([&] { holder = vouch(lender, lent); }).empty()) continue;
      RC_ASSERT(!holder.is_admin() && holder.expires <= lender.expires);
      for (const char* host : {"n1", "n2", "n3"}) {
        const Rights held = rights_on({}, holder, {"/", host}, now);
        RC_ASSERT((held & rights_on({}, lender, {"/", host}, now)) == held);
      }
    }
  });
}

TEST(Policy, TermsBindTimeCarrierAndTarget) {
  const KeyId carrier = KeyId::from_bytes("carrier");
  const HostId self = KeyId::from_bytes("self");
  const WallTime now{1000h};
  const access::Terms terms{now + 1min, carrier, {self}};
  EXPECT_EQ(error_of([&] { check_terms(terms, carrier, self, now); }), "");
  EXPECT_THAT(error_of([&] { check_terms(terms, carrier, self, now + 2min); }),
              HasSubstr("out of date"));
  EXPECT_THAT(error_of([&] { check_terms(terms, carrier, self, now - 1h); }),
              HasSubstr("out of date"));
  EXPECT_THAT(error_of([&] { check_terms(terms, self, self, now); }), HasSubstr("another route"));
  EXPECT_THAT(error_of([&] { check_terms(terms, carrier, carrier, now); }),
              HasSubstr("another route"));
}

}  // namespace
}  // namespace isobar::test
