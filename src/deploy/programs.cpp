#include "deploy/programs.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "transport/crypto.h"

namespace isobar::deploy {
namespace {

constexpr Bytes largest_program{1 << 30};

std::string gzipped(std::string_view bytes) {
  constexpr int effort = 4;  // Of 9. The rest gain little.
  constexpr int with_gzip_header = 16 + MAX_WBITS;
  z_stream stream{.next_in = transport::octets(bytes), .avail_in = static_cast<uInt>(bytes.size())};
  deflateInit2(&stream, effort, Z_DEFLATED, with_gzip_header, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  std::string packed(::deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = transport::octets(packed);
  stream.avail_out = static_cast<uInt>(packed.size());
  ::deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

}  // namespace

Programs::Programs(const std::vector<std::string>& others) {
  utsname own{};
  ::uname(&own);
  builds_[own.machine].file = "/proc/self/exe";
  for (const std::string& other : others) {
    const std::size_t equals = other.find('=');
    if (equals == std::string::npos ||
        !std::filesystem::is_regular_file(other.substr(equals + 1))) {
      throw Error{ErrorCode::bad_input, fmt::format("{} does not name a build", quoted(other)),
                  "write what `uname -m` prints and a file, as in aarch64=./isobar-arm"};
    }
    builds_[other.substr(0, equals)].file = other.substr(equals + 1);
  }
}

Programs::Build& Programs::build_for(const std::string& system) {
  const std::vector<std::string_view> parts = words(system);
  if (parts.size() != 2 || parts.front() != "Linux")
    throw Error{ErrorCode::refused,
                fmt::format("it runs {}, and isobar needs Linux", quoted(system)), "leave it out"};
  const auto build = builds_.find(std::string{parts.back()});
  if (build != builds_.end()) return build->second;
  throw Error{ErrorCode::refused,
              fmt::format("its architecture is {}, which this isobar was not built for",
                          printable(parts.back())),
              fmt::format("give a build for it with --binary {}=FILE", printable(parts.back()))};
}

const std::string& Programs::digest_for(const std::string& system) {
  const std::scoped_lock lock{mutex_};
  Build& build = build_for(system);
  if (build.digest.empty())
    build.digest =
        KeyId::from_bytes(transport::sha256(os::read_file(build.file, largest_program))).hex();
  return build.digest;
}

const std::string& Programs::packed_for(const std::string& system) {
  const std::scoped_lock lock{mutex_};
  Build& build = build_for(system);
  if (build.packed.empty()) build.packed = gzipped(os::read_file(build.file, largest_program));
  return build.packed;
}

}  // namespace isobar::deploy
