#include "store/store.h"

#include "support/checks.h"

namespace isobar::test {
namespace {

using store::Tables;
using testing::HasSubstr;

class StoreTest : public testing::Test {
 protected:
  std::string failure_of(const store::Store::Work& work) {
    return error_of([&] { store->call(work); });
  }

  TemporaryFolder folder;
  os::path file = folder.path() / "state.db";
  std::unique_ptr<store::Store> store = std::make_unique<store::Store>(file);
  WallTime now{1000h};
};

TEST_F(StoreTest, IsPrivateAndHeldByOneAgent) {
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
  EXPECT_THAT(error_of([&] { store::Store{file}; }), HasSubstr("another agent is already running"));
}

TEST_F(StoreTest, TokensAndNoncesStaySpentAcrossARestart) {
  store->call([&](Tables& tables) {
    tables.add_token("once", 1, now + 1h, "grant");
    tables.add_token("old", 1, now - 1s, "");
    EXPECT_EQ(tables.spend_token("once", now), "grant");
    tables.spend_nonce("nonce", now);
  });
  store.reset();
  store = std::make_unique<store::Store>(file);
  EXPECT_THAT(failure_of([&](Tables& tables) { tables.spend_token("once", now); }),
              HasSubstr("used up"));
  EXPECT_THAT(failure_of([&](Tables& tables) { tables.spend_token("old", now); }),
              HasSubstr("expired"));
  EXPECT_THAT(failure_of([&](Tables& tables) { tables.spend_token("other", now); }),
              HasSubstr("not known"));
  EXPECT_THAT(failure_of([&](Tables& tables) { tables.spend_nonce("nonce", now); }),
              HasSubstr("already been used"));
}

TEST_F(StoreTest, WorkThatThrowsChangesNothing) {
  const auto write_then_fail = [&](Tables& tables) {
    tables.put_setting("key", "value");
    tables.spend_token("unknown", now);
  };
  EXPECT_NE(failure_of(write_then_fail), "");
  store->call([](Tables& tables) { EXPECT_EQ(tables.setting("key"), std::nullopt); });
}

TEST_F(StoreTest, LaterFormatAndDamageAreNamed) {
  store.reset();
  store::Database{file}.run_script("PRAGMA user_version = 99");
  EXPECT_THAT(error_of([&] { store::Store{file}; }), HasSubstr("upgrade isobar"));
  os::write_private_file(file, std::string(4096, 'x'));
  EXPECT_THAT(error_of([&] { store::Store{file}; }), HasSubstr("join again"));
}

}  // namespace
}  // namespace isobar::test
