#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include <openssl/types.h>

struct XXH3_state_s;

namespace isobar::transfer {

/// XXH3-128, which catches accidents, or SHA-256, which also holds against a relay that lies.
class Digest {
 public:
  enum class Strength : std::uint8_t { fast, secure };
  static constexpr std::size_t piece_digest_size = 16;

  explicit Digest(Strength strength);
  void add(std::string_view bytes);
  /// Of what was added since the last call.
  std::string take();

 private:
  void reset();

  std::shared_ptr<XXH3_state_s> fast_;
  std::shared_ptr<EVP_MD_CTX> secure_;
};

/// Files are compared in pieces of this size, counted from their start.
std::uint64_t piece_size(std::uint64_t file_size);

/// The digests of the file's pieces within its first `length` bytes. With `expected`, only as
/// many as agree with those. A file that cannot be read has fewer.
std::string digest_pieces(int file, std::uint64_t file_size, std::uint64_t length,
                          Digest::Strength strength, const std::stop_token& stop,
                          const std::string* expected = nullptr);

}  // namespace isobar::transfer
