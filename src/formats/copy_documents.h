#pragma once

#include <span>

#include "broadcast/copy_report.h"
#include "directory/host.h"

// What `--json` prints of copies, named files and reservations.
namespace isobar::formats {

std::string copy_to_json(const broadcast::CopyReport& report, std::span<const std::string> changes);
std::string names_to_json(std::span<const broadcast::NamedFile> files,
                          std::span<const Error> failures);
std::string reservations_to_json(std::span<const directory::Reservation> pieces);
/// After a refusal, the pieces are the offer.
std::string grant_to_json(std::span<const directory::Reservation> pieces,
                          const std::optional<Error>& refusal);

}  // namespace isobar::formats
