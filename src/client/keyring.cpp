#include "client/keyring.h"

#include "base/text.h"
#include "wire/credentials.h"

namespace isobar::client {
namespace {

constexpr int most_contacts = 8;

std::string read_if_present(const os::path& file) {
  return std::filesystem::exists(file) ? os::read_file(file) : "";
}

}  // namespace

std::optional<transport::Credentials> load_credentials(const os::path& file) {
  if (!std::filesystem::exists(file)) return std::nullopt;
  const std::string bytes = os::read_file(file);
  try {
    return wire::decode_credentials(bytes);
  } catch (const Error& error) {
    throw error.within(quoted(file.native()));
  }
}

void save_credentials(const os::path& file, const transport::Credentials& credentials) {
  os::make_private_folder(file.parent_path());
  os::write_private_file(file, wire::encode(credentials));
}

std::vector<transport::Destination> load_contacts(const Home& home) {
  wire::Contacts contacts;
  contacts.ParseFromString(read_if_present(home.contacts_file()));
  std::vector<transport::Destination> agents;
  for (const wire::Contact& contact : contacts.agents()) agents.push_back(wire::decode(contact));
  return agents;
}

void save_contacts(const Home& home, std::span<const directory::Host> hosts) {
  wire::Contacts contacts;
  for (const directory::Host& host : hosts) {
    if (!host.may_answer() || contacts.agents_size() == most_contacts) continue;
    *contacts.add_agents() =
        wire::encode(transport::Destination{host.record->id, host.record->addresses});
  }
  const std::string bytes = contacts.SerializeAsString();
  if (bytes != read_if_present(home.contacts_file()))
    os::write_private_file(home.contacts_file(), bytes);
}

}  // namespace isobar::client
