#include "sensors/kernel_file.h"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

namespace isobar::sensors {

KernelFile::KernelFile(const os::path& file) : fd_{::open(file.c_str(), O_RDONLY | O_CLOEXEC)} {}

std::string_view KernelFile::read() {
  std::size_t size = 0;
  while (fd_) {
    if (size == buffer_.size()) buffer_.resize(std::max<std::size_t>(512, 2 * size));
    const ssize_t count =
        ::pread(fd_.get(), &buffer_[size], buffer_.size() - size, static_cast<off_t>(size));
    if (count <= 0) break;
    size += count;
  }
  return {buffer_.data(), size};
}

std::optional<double> number_at(std::string_view text, std::size_t index) {
  text = text.substr(0, text.find('\n'));
  for (;; --index) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    const std::string_view word = text.substr(0, text.find(' '));
    if (index == 0) return parse_number<double>(word);
    text.remove_prefix(word.size());
  }
}

std::string_view after_label(std::string_view text, std::string_view label) {
  for (auto at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
    const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(' ') + 1);
    const std::string_view rest = text.substr(at + label.size());
    if ((before.empty() || before.ends_with('\n')) &&
        (label.ends_with(':') || rest.starts_with(' ')))
      return rest.substr(0, rest.find('\n'));
  }
  return {};
}

}  // namespace isobar::sensors
