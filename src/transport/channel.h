#pragma once

#include <memory>
#include <optional>
#include <span>

#include "transport/certificates.h"
#include "transport/loop.h"

namespace isobar::transport {

/// TLS 1.3 under one grid's authority. With no credentials it connects as a stranger.
class TlsContext {
 public:
  TlsContext(const KeyId& authority, const Credentials* own);

  const KeyId& authority() const { return authority_; }
  SSL_CTX* get() const { return context_.get(); }

 private:
  KeyId authority_;
  std::shared_ptr<SSL_CTX> context_;
};

enum class Side : std::uint8_t { dialer, listener };

/// A connected socket, plain or with OpenSSL driven directly on it. Failures throw Error.
class Channel {
 public:
  /// TLS reads up to `read_ahead` bytes at once, or with zero about one record.
  explicit Channel(Descriptor socket, std::size_t read_ahead = 0)
      : socket_{std::move(socket)}, read_ahead_{read_ahead} {}

  /// Shakes hands and returns the verified peer.
  Task<access::Identity> secure(const TlsContext& context, Side side, Instant deadline);
  /// At least one byte.
  Task<std::size_t> read(std::span<char> buffer);
  Task<> write(std::string_view bytes);
  void close() { socket_.close(); }
  /// For a thread that goes on without the loop.
  std::pair<os::Fd, std::shared_ptr<SSL>> release() { return {socket_.release(), std::move(tls_)}; }

 private:
  /// Waits for what the call that just returned `result` needs, or throws if it has failed.
  Task<> wait_after(int result, bool was_writing, Instant deadline);

  Descriptor socket_;
  std::size_t read_ahead_;
  std::shared_ptr<SSL> tls_;
};

}  // namespace isobar::transport
