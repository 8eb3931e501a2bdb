#include "transfer/digest.h"

#include <openssl/evp.h>
#include <unistd.h>
#include <xxhash.h>

#include "transfer/hop.h"

namespace isobar::transfer {

Digest::Digest(Strength strength) {
  if (strength == Strength::fast) {
    fast_.reset(XXH3_createState(), XXH3_freeState);
  } else {
    secure_.reset(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  }
  if (!fast_ && !secure_) throw std::bad_alloc{};
  reset();
}

void Digest::reset() {
  if (fast_) XXH3_128bits_reset(fast_.get());
  if (secure_)
    transport::check_openssl(EVP_DigestInit_ex(secure_.get(), EVP_sha256(), nullptr) == 1, "hash");
}

void Digest::add(std::string_view bytes) {
  if (fast_) XXH3_128bits_update(fast_.get(), bytes.data(), bytes.size());
  if (secure_) EVP_DigestUpdate(secure_.get(), bytes.data(), bytes.size());
}

std::string Digest::take() {
  std::string digest;
  if (fast_) {
    digest = bytes_of(XXH3_128bits_digest(fast_.get()));
  } else {
    digest.resize(EVP_MD_CTX_get_size(secure_.get()));
    EVP_DigestFinal_ex(secure_.get(), transport::octets(digest), nullptr);
  }
  reset();
  return digest;
}

std::uint64_t piece_size(std::uint64_t file_size) {
  constexpr std::uint64_t most_pieces = 1024;
  // A power of two, so that a source that has grown a little still has the same pieces.
  return std::bit_ceil(std::max<std::uint64_t>(Block::largest, file_size / most_pieces));
}

std::string digest_pieces(int file, std::uint64_t file_size, std::uint64_t length,
                          Digest::Strength strength, const std::stop_token& stop,
                          const std::string* expected) {
  Digest digest{strength};
  std::string digests;
  std::string buffer(std::min<std::uint64_t>(length, Block::largest), '\0');
  for (std::uint64_t offset = 0; offset < file_size;) {
    const std::uint64_t end = std::min(file_size, offset + piece_size(file_size));
    if (end > length || (expected != nullptr && digests.size() >= expected->size())) break;
    while (offset < end) {
      if (stop.stop_requested()) throw broken_copy();
      const ssize_t count =
          ::pread(file, buffer.data(), std::min<std::uint64_t>(buffer.size(), end - offset),
                  static_cast<off_t>(offset));
      if (count <= 0) return digests;
      digest.add({buffer.data(), static_cast<std::size_t>(count)});
      offset += count;
    }
    const std::string piece = digest.take().substr(0, Digest::piece_digest_size);
    if (expected != nullptr && expected->compare(digests.size(), piece.size(), piece) != 0) break;
    digests += piece;
  }
  return digests;
}

}  // namespace isobar::transfer
