#include "runtime/birth.h"

#include <cstdlib>

#include <unistd.h>

#include "base/text.h"
#include "os/fd.h"
#include "os/machine.h"
#include "runtime/frame.h"
#include "transport/crypto.h"

namespace isobar::runtime {

std::string to_line(const Birth& birth) {
  const Context::Family& family = birth.family;
  const Buffer packed =
      pack({family.parent, family.domain, std::uint64_t{family.rank}, family.siblings});
  return birth.token + " " + transport::to_base64(packed.text()) + "\n";
}

std::optional<Birth> read_birth() {
  if (!os::environment(birth_variable)) return std::nullopt;
  ::unsetenv(birth_variable);  // What it starts in turn is no operon.
  std::string line;
  for (std::string more; !(more = os::read_some(STDIN_FILENO)).empty();) line += more;
  const std::vector<std::string_view> parts = words(line);
  if (parts.size() != 2) {
    throw Error{ErrorCode::bad_input, "this operon's standard input lacks its credentials",
                "make the Context before anything reads the input"};
  }
  Unpacker family{Buffer::of(transport::from_base64(parts[1]))};
  Birth birth{std::string{parts[0]}, {family.take<Address>(), family.take<Address>()}};
  birth.family.rank = family.take<std::uint64_t>();
  birth.family.siblings = family.rest().as_row<Address>();
  return birth;
}

}  // namespace isobar::runtime
