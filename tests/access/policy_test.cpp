#include "access/policy.h"

#include "support/checks.h"

namespace isobar::test {
namespace {

using access::Identity;
using access::Right;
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

TEST(Policy, OnlyUsersWithTheRightRun) {
  const access::HostPolicy policy{.owner = "owner"};
  EXPECT_EQ(account_for(user("owner", "run"), policy), std::nullopt);
  EXPECT_THAT(error_of([&] { account_for(user("owner", "measure"), policy); }),
              HasSubstr("lacks the 'run' right"));
  const Identity host{.role = access::Role::host, .name = "owner", .rights = {Right::admin}};
  EXPECT_THAT(error_of([&] { account_for(host, policy); }), HasSubstr("lacks"));
  EXPECT_THAT(error_of([&] { account_for(user("other", "admin"), policy); }),
              HasSubstr("has not allowed other"));
}

TEST(Policy, GuestsNeverRunAsRoot) {
  access::HostPolicy policy{.owner = "owner", .agent_is_root = true};
  for (const char* guest : {"guest", "guest=0", "guest=4294967295", "guest=x"}) {
    EXPECT_THAT(error_of([&] { allow_guest(policy, guest); }), HasSubstr("unprivileged uid"))
        << guest;
  }
  allow_guest(policy, "guest=1234");
  EXPECT_EQ(account_for(user("guest", "run"), policy), 1234);
  policy.measure_only = true;
  EXPECT_THAT(error_of([&] { account_for(user("owner", "run"), policy); }),
              HasSubstr("only takes measurements"));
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
