#pragma once

#include <string>

#include "transport/dial.h"
#include "wire/model.pb.h"

namespace isobar::wire {

std::string encode(const transport::Credentials& credentials);
transport::Credentials decode_credentials(const std::string& bytes);

Contact encode(const transport::Destination& destination);
transport::Destination decode(const Contact& contact);

/// One word that is safe in a shell, with a checksum against slips of the mouse.
std::string to_text(const Token& token);
/// Throws Error if the text is not a whole token.
Token parse_token(std::string_view text);

/// What the holder of a token shows its issuer, which stores only the digest of this.
std::string proof_of(const Token& token);
/// What opens a user's sealed key. The proof does not reveal it.
std::string passphrase_of(const Token& token);

}  // namespace isobar::wire
