#pragma once

#include <deque>

#include <openssl/types.h>

#include "os/fd.h"
#include "runtime/frame.h"

namespace isobar::runtime {

class TlsCarrier : public Carrier {
 public:
  /// It joins the `epoll` set under `cookie`, and asks there for room only while it lacks it.
  TlsCarrier(os::Fd socket, std::shared_ptr<SSL> tls, int epoll, void* cookie, FrameSink sink);
  ~TlsCarrier() override;

  void send(const Header& header, Data body, Keeper keeper) override;
  /// Reads and writes what it can. False if there was nothing to read.
  bool progress();

 private:
  struct Prefix {
    Header header;
    std::uint32_t size = 0;
  };
  struct Part {
    Data bytes;
    Keeper keeper;
  };
  void write();
  std::size_t read(std::span<std::byte> into);
  void check_blocked(int result);
  void subscribe(int operation);

  os::Fd socket_;
  std::shared_ptr<SSL> tls_;
  int epoll_;
  void* cookie_;
  FrameSink sink_;
  std::deque<Part> unsent_;
  bool lacks_room_ = false;
  Prefix prefix_;
  Buffer body_;
  std::span<std::byte> missing_ = std::as_writable_bytes(std::span{&prefix_, 1});
  bool has_prefix_ = false;
};

}  // namespace isobar::runtime
