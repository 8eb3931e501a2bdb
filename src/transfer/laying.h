#pragma once

#include "transfer/cache.h"

namespace isobar::transfer {

struct Placing {
  wire::Ware ware;
  os::path path;
};

/// Makes the ware appear at the path, with its modes and times, owned by the account and free to be
/// changed. Large files are links to spares, which are the shelf's alone. Throws Error.
void lay(Shelf& shelf, const Placing& placing, std::optional<std::uint32_t> uid,
         const std::stop_token& stop);

}  // namespace isobar::transfer
