#include "runtime/frame.h"

#include <algorithm>

namespace isobar::runtime {

Buffer pack(std::initializer_list<Data> parts) {
  Bytes size;
  for (const Data& part : parts) size += {part.size()};
  Buffer whole{size};
  std::byte* next = whole.writable().data();
  for (const Data& part : parts) next = std::copy_n(part.data(), part.size(), next);
  return whole;
}

Error garbled_frame() {
  return {ErrorCode::protocol, "an operon said something that makes no sense",
          "build all parts of the application with one version of Isobar"};
}

}  // namespace isobar::runtime
