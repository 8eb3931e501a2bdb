#include "transfer/source.h"

#include "base/text.h"
#include "transfer/paths.h"

namespace isobar::transfer {

std::string Source::shown(int source, std::string_view path) const {
  const std::string& named = order_.paths(source);
  const std::size_t own = name_of_source(named).size();
  return own == 0 ? join_path(named, path) : named + std::string{path.substr(own)};
}

Error Source::changed(int source, const wire::Entry& entry) const {
  return {ErrorCode::incomplete,
          quoted(shown(source, entry.path())) + " changed during the copy, so it was left out",
          "run the command again once nothing writes to it"};
}

void Source::check_may_be_folder(int source) const {
  if (order_.is_recursive()) return;
  throw Error{ErrorCode::bad_input, quoted(order_.paths(source)) + " is a folder",
              "add -r to copy it with all that it holds"};
}

bool Source::excludes(std::string_view path, bool is_folder) const {
  return !path.empty() && std::ranges::any_of(order_.excludes(), [&](const std::string& pattern) {
    return is_excluded(pattern, path, is_folder);
  });
}

}  // namespace isobar::transfer
