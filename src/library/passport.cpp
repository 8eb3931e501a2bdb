#include "library/passport.h"

#include <csignal>

#include "client/link.h"
#include "wire/credentials.h"

namespace isobar::library {

std::unique_ptr<client::Client> Passport::connect() const {
  // OpenSSL writes to its sockets with write(), so a peer's death would be this program's too.
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction before{};
    ::sigaction(SIGPIPE, nullptr, &before);
    if (before.sa_handler == SIG_DFL) std::signal(SIGPIPE, SIG_IGN);
  });
  if (token.empty()) return std::make_unique<client::Client>(client::Home{home});
  const wire::Token lent = wire::parse_token(token);
  return std::make_unique<client::Client>(std::make_unique<client::Link>(
      wire::decode_credentials(lent.credentials()), lent.contacts()));
}

directory::Selection selection_of(const Hosts& hosts) {
  directory::Selection selection{.where = hosts.where};
  if (!hosts.list.empty()) selection.lists = {hosts.list};
  return selection;
}

}  // namespace isobar::library
