// Asks an agent to run a command with none of the checks that `isobar` makes before it signs.
// Usage: forger TRICK SIGNER_FILE CARRIER_FILE ADDRESS HOST_KEY WORD...
#include <iostream>

#include "store/store.h"
#include "wire/bridge.h"
#include "wire/bundles.h"
#include "wire/credentials.h"
#include "wire/warrant.h"

namespace isobar::test {
namespace {

using transport::Credentials;

/// From a user's file, or from the database of an agent that is not running.
Credentials credentials_in(const os::path& file) {
  if (file.extension() != ".db") return wire::decode_credentials(os::read_file(file));
  std::string bytes;
  store::Store{file}.call(
      [&](store::Tables& tables) { bytes = tables.setting("credentials").value_or(""); });
  return wire::decode_credentials(bytes);
}

Credentials signer_for(const std::string& trick, const Credentials& own) {
  access::Identity subject{
      .role = access::Role::delegate, .name = "admin", .rights = {access::Right::run}};
  if (trick == "expire") subject.expires = os::wall_now() - 1min;
  if (trick == "promote") subject.role = access::Role::user;
  return trick == "none" || trick == "replay" ? own
                                              : certify(own, subject, transport::Key::generate());
}

transport::Task<> present(transport::Loop& loop, transport::TlsContext tls, wire::Contact host,
                          wire::Request request) {
  const std::vector<wire::Contact> hosts{host};
  const auto connection = co_await wire::reach(loop, tls, hosts);
  transport::Stream stream = connection->open();
  wire::Reply reply = co_await wire::ask(stream, request);
  while (!reply.has_exit()) reply = co_await wire::next_reply(stream);
  std::cout << "ran\n";
}

/// As the holder of a job would, until the host will run its one task no more.
transport::Task<> hand_out(transport::Loop& loop, transport::TlsContext tls, wire::Contact host,
                           wire::Request request, wire::FarmOrders orders) {
  const std::vector<wire::Contact> hosts{host};
  const auto connection = co_await wire::reach(loop, tls, hosts);
  for (int time = 0; time < 20; ++time) {
    transport::Stream stream = connection->open();
    wire::post(stream, request);
    wire::post(stream, wire::FarmOrders{});
    while (const auto report = co_await wire::receive_checked<wire::FarmReport>(stream)) {
      if (report->has_capacity()) wire::post(stream, orders);
      if (report->outcomes().empty()) continue;
      const wire::TaskOutcome& outcome = report->outcomes(0);
      std::cout << (wire::has_succeeded(outcome) ? "ran\n" : outcome.pieces(0).data());
      if (!wire::has_succeeded(outcome)) co_return;
      break;
    }
  }
}

void forge_farm(const Credentials& job_signer, const Credentials& carrier, const HostId& host,
                const wire::Contact& contact) {
  wire::Job job;
  job.set_id(KeyId::from_bytes(os::random_bytes(16)).hex());
  wire::Bundle bundle;
  bundle.set_job(job.id());
  bundle.add_tasks()->add_command("true");
  wire::Claim claim;
  claim.set_job(job.SerializeAsString());
  wire::Request request;
  *request.mutable_work() =
      wire::sign(claim, job_signer, carrier.key.id(), {&host, 1}, os::wall_now());
  claim.set_bundle(bundle.SerializeAsString());
  wire::FarmOrders orders;
  *orders.add_bundles() = wire::sign(claim, carrier, {}, {}, os::wall_now());
  orders.add_assignments();
  transport::Loop loop;
  loop.run_until_done(hand_out(loop, {carrier.authority(), &carrier}, contact, request, orders));
}

void forge(const std::vector<std::string>& arguments) {
  const std::string& trick = arguments.at(0);
  const Credentials carrier = credentials_in(arguments.at(2));
  std::string key;
  for (std::size_t digit = 0; digit < arguments.at(4).size(); digit += 2)
    key += static_cast<char>(std::stoi(arguments[4].substr(digit, 2), nullptr, 16));
  const HostId host = HostId::from_bytes(key);
  const wire::Contact contact = wire::encode(transport::Destination{host, {arguments[3]}});
  if (trick == "farm") return forge_farm(credentials_in(arguments[1]), carrier, host, contact);
  wire::Claim claim;
  claim.mutable_run()->mutable_words()->Add(arguments.begin() + 5, arguments.end());
  wire::Request request;
  *request.mutable_run() = wire::sign(claim, signer_for(trick, credentials_in(arguments[1])),
                                      carrier.key.id(), {&host, 1}, os::wall_now());
  transport::Loop loop;
  for (int time = 0; time < (trick == "replay" ? 2 : 1); ++time) {
    loop.run_until_done(present(loop, {carrier.authority(), &carrier}, contact, request));
  }
}

}  // namespace
}  // namespace isobar::test

int main(int argc, char** argv) try {
  isobar::test::forge({argv + 1, argv + argc});
} catch (const std::exception& refusal) {
  std::cout << refusal.what() << "\n";
  return 1;
}
