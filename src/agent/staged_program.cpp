#include "agent/staged_program.h"

#include <cstdlib>

#include <unistd.h>

namespace isobar::agent {

StagedProgram::~StagedProgram() {
  pins_.reset();
  if (file_.empty()) return;
  ::unlink(file_.c_str());
  ::rmdir(file_.parent_path().c_str());
}

Task<> StagedProgram::lay(Core& core, Depot& depot, const wire::Verified& request,
                          std::optional<std::uint32_t> uid) {
  const wire::Run& run = request.claim.run();
  if (run.program().empty()) co_return;
  const auto permit = wire::parse<wire::Warrant>(run.permit());
  wire::expect(!run.words().empty() &&
               core.warrants.read(permit, os::wall_now()).user.name == request.user.name);
  // Beside the cache it is only a link, but a guest cannot go there.
  std::string folder = (uid ? "/var/tmp" : depot.folder().parent_path()) / "isobar-program-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw os::last_error("make a folder for the program");
  file_ = folder / os::path{run.words(0)}.filename();
  if (uid) os::check(::chown(folder.c_str(), *uid, *uid), "give the program's folder to its user");
  std::vector<transfer::Placing> placings{{wire::parse<wire::Ware>(run.program()), file_}};
  pins_ = co_await depot.lay(permit, std::move(placings), uid);
}

void StagedProgram::put_first_in(std::vector<std::string>& words) const {
  if (!file_.empty()) words.front() = file_;
}

}  // namespace isobar::agent
