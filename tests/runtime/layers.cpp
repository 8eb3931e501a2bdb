#include <latch>
#include <random>

#include "runtime/scenarios.h"

namespace isobar::runtime {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<std::string> hosts_of(const std::vector<Found>& found) {
  std::vector<std::string> hosts;
  for (const Found& each : found) hosts.push_back(each.host);
  return hosts;
}

TEST(Directory, LookupIsScopedAndFollowsLifetimes) {
  Context near{home("t2")};
  Context far{home("n2")};
  Context seeker{home("t1")};
  Mailbox small{near, {.name = "store", .attributes = {{"size", "1"}}}};
  const Mailbox large{far, {.name = "store", .attributes = {{"size", "20"}}}};
  EXPECT_EQ(seeker.await({"store", "size > 5"}).address, large.address());
  EXPECT_EQ(seeker.await({"st*", "site == t"}).attributes.at("size"), "1");
  EXPECT_THAT(hosts_of(seeker.find({"store"})), ElementsAre("t2"));
  EXPECT_THAT(hosts_of(seeker.find({.name = "store", .wants_all = true})), ElementsAre("t2", "n2"));
  EXPECT_TRUE(seeker.find({"store", "size > 5", Scope::site}).empty());
  small.close();
  EXPECT_THAT(hosts_of(seeker.find({"store"})), ElementsAre("n2"));
  EXPECT_FAULT(not_found, seeker.await({"stor"}, 10ms));
}

TEST(Rights, AnotherUserGetsOnlyWhatIsListed) {
  Context admin{home("n1")};
  Context bob{home("bob")};
  const Mailbox secret{admin, {.name = "secret"}};
  Mailbox desk{admin, {.name = "desk", .writers = {"bob"}}};
  const Block shown{admin, {8}, {.readers = {"everyone"}}};
  const Block hidden{admin, {8}};

  const Address found = bob.await({.name = "desk", .users = {admin.user()}}).address;
  EXPECT_TRUE(bob.find({"desk"}).empty()) << "others' names count only when asked for";
  EXPECT_TRUE(bob.find({.name = "secret", .users = {"everyone"}}).empty());
  bob.send(found, 1, "hello");
  desk.send(desk.receive().from, 2, "welcome");
  EXPECT_EQ(bob.receive().body.text(), "welcome");
  EXPECT_EQ(bob.path_to(found), Path::tls);

  EXPECT_FAULT(refused, bob.send(secret.address(), 0));
  EXPECT_FAULT(refused, bob.multicast({secret.address()}, 0, "all"));
  EXPECT_FAULT(refused, bob.try_take(found));
  EXPECT_FAULT(refused, Gather(bob, {hidden.address()}));
  const Gather view{bob, {shown.address()}};
  EXPECT_EQ(view.at<double>(0), 0);
  EXPECT_FAULT(refused, view.put({0}, 1.0));
  EXPECT_EQ(shown.as_row<double>()[0], 0);

  const Service echo{
      admin, {.writers = {"bob"}}, [](const Request& call) { return call.inputs.at(0); }};
  EXPECT_FAULT(refused, call(bob, echo.address(), {}, {.inputs = {{hidden.address(), {8}}}}).get());
  EXPECT_EQ(call(bob, echo.address(), {}, {.inputs = {{shown.address(), {8}}}}).get().size(), 8);
  EXPECT_FAULT(refused, Context{home("reader")});
}

TEST(Rights, LeavingAGroupEndsWhatItAllowed) {
  Context admin{home("n1")};
  Context bob{home("bob")};
  const Mailbox board{admin, {.writers = {"@crew"}, .readers = {"@crew"}}};
  bob.send(board.address(), 1);
  const RunOrder removal{{"env", "ISOBAR_HOME=" + home("n1").native(), home("isobar"), "group",
                          "remove", "crew", "bob"},
                         {"n1"}};
  const Task remover{admin,
                     [&](Mailbox&) { EXPECT_EQ(admin.grid().run(removal).at(0).errors, ""); }};
  EXPECT_FAULT(refused, bob.take(board.address(), 2));
  EXPECT_FAULT(refused, bob.send(board.address(), 1));
}

TEST(Operons, GuestsProgramIsStagedAndRunsUnderItsOwnAccount) {
  Context bob{home("bob")};
  Operons guests{bob, {.arguments = {"operon", "team"}, .on = {"n2"}}};
  EXPECT_EQ(bob.receive({.from = guests.addresses()[0]}).body.as<std::size_t>(), 1);
  guests.wait();
}

TEST(Blocks, GatherActsAsOneMemory) {
  Context one{home("n1")};
  Context other{home("n2")};
  const Block first{one, {1000}};
  const Block empty{other, {0}};
  const Block last{other, {2'500'000}};
  const Gather gather{one, {first.address(), empty.address(), last.address()}};
  std::string model(2'501'000, '\0');
  ASSERT_EQ(gather.size().count, model.size());
  std::mt19937 random{3};
  for (std::uint32_t round = 0; round < 20; ++round) {
    const std::size_t offset = random() % 1500;
    const Buffer bytes = Buffer::of(pattern(random() % (round % 8 == 0 ? 600'000 : 300), round));
    gather.put({offset}, bytes);
    model.replace(offset, bytes.size(), bytes.text());
  }
  Buffer all{gather.size()};
  gather.get({0}, all.writable());
  EXPECT_TRUE(all.text() == model);

  EXPECT_FAULT(bad_input, gather.put({model.size() - 3}, 7));
  EXPECT_FAULT(bad_input, gather.put({~std::uint64_t{0}}, 7));
  EXPECT_FAULT(bad_input, gather.at<double>(std::size_t{1} << 61));
  EXPECT_FAULT(bad_input, fetch(one, {last.address(), {2'500'001}}));  // Only its owner can tell.
}

TEST(Calls, ActiveMessagesRunTheirHandlers) {
  Context one{home("n1")};
  Context other{home("n2")};
  int sum = 0;
  const Handlers adder{
      other,
      {{1, [&](Mailbox&, const Message& message) { sum += message.body.as<int>(); }},
       {2, [&](Mailbox& own, const Message& ask) { own.send(ask.from, 0, sum); }}}};
  for (int i = 1; i <= 10; ++i) one.send(adder.address(), 1, i);
  one.send(adder.address(), 3);
  one.send(adder.address(), 2);
  EXPECT_EQ(one.receive().body.as<int>(), 55);
}

TEST(Calls, DeadlinesFailuresAndEnds) {
  Context client{home("n1")};
  Context server{home("n2")};
  std::latch gate{1};
  std::atomic<int> begun = 0;
  Service service{server, {}, [&](const Request& request) {
                    ++begun;
                    gate.wait();
                    if (request.arguments.text() == "bad") throw std::domain_error{"no"};
                    return request.arguments;
                  }};
  const Future first = call(client, service.address(), "first");
  EXPECT_FAULT(incomplete, call(client, service.address(), "late", {.patience = 10ms}).get());
  EXPECT_FALSE(first.is_ready());
  client.send(server.address(), 0);  // It follows the cancellation.
  server.receive();
  gate.count_down();
  EXPECT_EQ(first.get().text(), "first");
  EXPECT_FAULT(system, call(client, service.address(), "bad").get());
  EXPECT_EQ(begun, 2);
  service.close();
  EXPECT_FAULT(not_found, call(client, service.address(), "").get());
}

TEST(Calls, ByNameGoWhereTheyEndFirst) {
  Context client{home("n1")};
  Context a{home("t1")};
  Context b{home("t2")};
  std::latch gate{1};
  const auto twice = [&](const Request& request) {
    if (request.arguments.text() == "wait") gate.wait();
    const std::string text{(request.inputs.empty() ? request.arguments : request.inputs[0]).text()};
    return Buffer::of(text + text);
  };
  const Service on_a{a, {.name = "twice", .attributes = {{"price", "2"}}}, twice};
  const Service on_b{b, {.name = "twice", .attributes = {{"price", "1"}}}, twice};
  client.await({"twice", "host == t1"});
  client.await({"twice", "host == t2"});

  const Future busy = call(client, on_b.address(), "wait", {.work = 1000h});
  const Future free = call_best(client, {"twice"}, "x");
  EXPECT_EQ(free.service(), on_a.address());
  const auto by_price = [](const Offer& offer) {
    return Seconds{std::stod(offer.service.attributes.at("price"))};
  };
  EXPECT_EQ(call_best(client, {"twice"}, "x", {.estimator = by_price}).service(), on_b.address());
  EXPECT_EQ(free.get().text(), "xx");
  gate.count_down();

  for (const Future& each : call_each(client, {on_a.address(), on_b.address()},
                                      std::string(1 << 20, 'y'), {.keeps_result = true})) {
    const auto kept = each.get().as<Kept>();
    const Future next =
        call_best(client, {"twice"}, {}, {.inputs = {kept}, .estimator = &Offer::transfer});
    EXPECT_EQ(next.service(), each.service());
    EXPECT_EQ(next.get().size(), 4 << 20);
    EXPECT_EQ(fetch(client, kept).size(), 2 << 20);
    discard(client, kept);
    EXPECT_FAULT(not_found, fetch(client, kept));
  }
  EXPECT_FAULT(not_found, call_best(client, {"thrice"}, {}));
}

TEST(Teams, CollectivesAgreeAndFailTogether) {
  std::list<Context> contexts;
  for (const char* host : {"t1", "n1", "t2"}) contexts.emplace_back(home(host));
  const Domain domain{contexts.front()};
  constexpr std::size_t size = 9;
  std::atomic<std::size_t> arrived = 0;
  std::latch agreed{size};
  const auto member = [&](Context& context, std::size_t rank) {
    Team team{context, domain.address(), size, rank};
    EXPECT_EQ(team.rank(), rank);
    ++arrived;
    team.barrier();
    EXPECT_EQ(arrived, size);
    EXPECT_EQ(team.broadcast(4, pattern(rank * 1000, 1)).size(), 16'000);
    EXPECT_THAT(team.reduce(std::vector{rank, std::size_t{1}}), ElementsAre(36, 9));
    EXPECT_EQ(team.reduce(rank, std::ranges::max), 8);
    EXPECT_THAT(team.collect(char('a' + rank)), testing::ElementsAreArray("abcdefghi", size));
    agreed.arrive_and_wait();
    if (rank == 5) return;
    EXPECT_FAULT(not_found, team.barrier());
  };
  std::vector<std::future<void>> members;
  for (std::size_t rank = 0; rank < size; ++rank) {
    members.push_back(std::async(std::launch::async, member,
                                 std::ref(*std::next(contexts.begin(), rank % 3)), rank));
  }
  for (std::future<void>& each : members) each.get();
}

TEST(Teams, NobodyWaitsForAMemberThatHasEnded) {
  Context context{home("n1")};
  const Domain domain{context};
  context.join(domain.address(), context.address());
  Context{home("n2"), {.domain = domain.address()}}.host();
  EXPECT_FAULT(unreachable, Team(context, domain.address(), 2));
}

TEST(Linda, MatchesByValueAndType) {
  Context owner{home("n1")};
  Context user{home("n2")};
  TupleSpace space{owner, {}, {2000}};
  Tuples tuples{user, space.address()};
  tuples.out({"point", 1, 2.5});
  tuples.out({"point", 2, 3.5});
  tuples.out({"point", "one", 0.0});
  tuples.out({});
  EXPECT_EQ(tuples.rd({"point", Any::integer, Any::real}), (Tuple{"point", 1, 2.5}));
  EXPECT_EQ(tuples.in({Any::text, 2, Any::real}), (Tuple{"point", 2, 3.5}));
  EXPECT_FALSE(tuples.try_in({"point", 2, Any::real}));
  EXPECT_FALSE(tuples.try_rd({"poin", Any::integer, Any::real}, 1ms));
  EXPECT_FALSE(tuples.try_rd({"point", Any::integer}));
  EXPECT_TRUE(tuples.try_in({}));

  tuples.eval(
      [&] { return Tuple{"square", std::get<std::int64_t>(tuples.in({Any::integer})[0]) * 7}; });
  tuples.out({7});
  EXPECT_EQ(tuples.in({"square", Any::integer}), (Tuple{"square", 49}));
  EXPECT_FAULT(busy, for (int i = 0; i < 100; ++i) tuples.out({"filler"}));

  Task waiter{user, [&](Mailbox&) { Tuples{user, space.address()}.in({"never"}); }};
  tuples.eval([]() -> Tuple { throw std::range_error{"no"}; });
  EXPECT_FAULT(incomplete, tuples.in({"square", Any::integer}));
  space.close();
  EXPECT_FAULT(not_found, waiter.join());
}

TEST(Library, AsksAndRuns) {
  const Grid grid{home("n1")};
  const std::vector<HostInfo> hosts = grid.hosts({"/t"});
  ASSERT_EQ(hosts.size(), 2);
  EXPECT_EQ(hosts[0].properties.at("fabric"), "trusted");
  const SeriesForecast memory = grid.forecast("t1", "memory_free_bytes");
  EXPECT_GT(memory.value, 1e6);
  EXPECT_LE(memory.low, memory.high);
  EXPECT_FAULT(not_found, grid.cost({{"n1", "n2", {1000}}}));
  EXPECT_FAULT(not_found, grid.copy({{"/no/such/file"}, home("copy"), "n2"}));

  std::vector<std::string> said;
  for (const RunResult& result : grid.run({{"sh", "-c", "wc -c; echo $ISOBAR_HOST >&2; exit 4"},
                                           {"/t"},
                                           true,
                                           std::string(3 << 20, 'x')}))
    said.push_back(result.output + result.errors + std::to_string(result.status));
  EXPECT_THAT(said, UnorderedElementsAre("3145728\nt1\n4", "3145728\nt2\n4"));
  EXPECT_FAULT(refused, Grid{home("reader")}.run({{"true"}}));
}

}  // namespace
}  // namespace isobar::runtime
