#include "wire/credentials.h"

#include "base/text.h"
#include "wire/messages.h"

namespace isobar::wire {
namespace {

constexpr std::string_view token_prefix = "isobar1_";
constexpr std::size_t checksum_size = 4;

std::string checksum(std::string_view bytes) {
  return transport::sha256(bytes).substr(0, checksum_size);
}

}  // namespace

std::string encode(const transport::Credentials& credentials) {
  Credentials message;
  message.set_secret_key(credentials.key.secret_bytes());
  message.mutable_chain()->Add(credentials.chain.begin(), credentials.chain.end());
  return message.SerializeAsString();
}

transport::Credentials decode_credentials(const std::string& bytes) {
  Credentials message;
  transport::check_openssl(message.ParseFromString(bytes) && !message.chain().empty(),
                           "read the credentials");
  return {transport::Key::from_secret(message.secret_key()),
          {message.chain().begin(), message.chain().end()}};
}

Contact encode(const transport::Destination& destination) {
  Contact contact;
  contact.set_id(destination.id.bytes());
  contact.mutable_addresses()->Add(destination.addresses.begin(), destination.addresses.end());
  return contact;
}

transport::Destination decode(const Contact& contact) {
  return {HostId::from_bytes(contact.id()),
          {contact.addresses().begin(), contact.addresses().end()}};
}

std::string to_text(const Token& token) {
  const std::string bytes = token.SerializeAsString();
  return std::string{token_prefix} + transport::to_base64(checksum(bytes) + bytes);
}

Token parse_token(std::string_view text) {
  text = trim(text);
  const std::string bytes = text.starts_with(token_prefix)
                                ? transport::from_base64(text.substr(token_prefix.size()))
                                : "";
  Token token;
  // Written back, so that even the spare bits of the last letter have to be right.
  if (bytes.size() <= checksum_size || !token.ParseFromString(bytes.substr(checksum_size)) ||
      to_text(token) != text) {
    throw Error{ErrorCode::bad_input, "the token is wrong or incomplete",
                "copy the whole line that `isobar invite` prints"};
  }
  return token;
}

std::string proof_of(const Token& token) { return transport::hmac(token.secret(), "proof"); }

std::string passphrase_of(const Token& token) {
  return transport::to_base64(transport::hmac(token.secret(), "seal"));
}

}  // namespace isobar::wire
