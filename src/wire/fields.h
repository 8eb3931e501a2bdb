#pragma once

#include <map>
#include <string>
#include <vector>

#include <google/protobuf/repeated_field.h>

#include "base/key_id.h"
#include "base/units.h"

// Between plain values and the fields of messages.
namespace isobar::wire {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

inline double encode(WallTime time) { return time.time_since_epoch().count(); }
inline WallTime decode_time(double seconds) { return WallTime{Seconds{seconds}}; }

inline void fill(Strings* field, const std::vector<std::string>& texts) {
  field->Assign(texts.begin(), texts.end());
}
inline std::vector<std::string> texts_of(const Strings& field) {
  return {field.begin(), field.end()};
}

inline void fill(Strings* field, const std::vector<KeyId>& keys) {
  for (const KeyId& key : keys) field->Add(key.bytes());
}
inline std::vector<KeyId> keys_of(const Strings& field) {
  std::vector<KeyId> keys;
  for (const std::string& bytes : field) keys.push_back(KeyId::from_bytes(bytes));
  return keys;
}

}  // namespace isobar::wire
