#include "transport/crypto.h"

#include <algorithm>

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include "os/machine.h"

namespace isobar::transport {
namespace {

constexpr std::size_t key_size = 32;
constexpr std::size_t signature_size = 64;

using DigestContext = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;
using Bio = Owned<BIO, BIO_free>;

}  // namespace

void buffer_writes(SSL* tls, int socket, long size) {
  BIO* const buffer = BIO_new(BIO_f_buffer());
  check_openssl(buffer != nullptr, "make a buffer");
  SSL_set0_wbio(tls, BIO_push(buffer, BIO_new_socket(socket, BIO_NOCLOSE)));
  BIO_set_write_buffer_size(buffer, size);
  SSL_clear_mode(tls, SSL_MODE_RELEASE_BUFFERS);
}

void check_openssl(bool succeeded, std::string_view action) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  throw Error{ErrorCode::refused,
              fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "it is damaged"),
              "join or log in again with a new token"};
}

Key::Key(EVP_PKEY* key) : key_{key, EVP_PKEY_free} {
  check_openssl(key != nullptr && EVP_PKEY_get_id(key) == EVP_PKEY_ED25519, "read a key");
}

Key Key::generate() { return from_secret(os::random_bytes(key_size)); }

Key Key::from_public(std::string_view bytes) {
  return Key{EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, octets(bytes), bytes.size())};
}

Key Key::from_secret(std::string_view bytes) {
  return Key{EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, octets(bytes), bytes.size())};
}

std::string Key::public_bytes() const {
  std::string bytes(key_size, '\0');
  std::size_t size = key_size;
  check_openssl(EVP_PKEY_get_raw_public_key(get(), octets(bytes), &size) == 1, "export a key");
  return bytes;
}

std::string Key::secret_bytes() const {
  std::string bytes(key_size, '\0');
  std::size_t size = key_size;
  check_openssl(EVP_PKEY_get_raw_private_key(get(), octets(bytes), &size) == 1, "export a key");
  return bytes;
}

KeyId Key::id() const { return KeyId::from_bytes(sha256(public_bytes())); }

std::string Key::sign(std::string_view message) const {
  const DigestContext context{EVP_MD_CTX_new()};
  std::string signature(signature_size, '\0');
  std::size_t size = signature_size;
  check_openssl(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, get()) == 1 &&
                    EVP_DigestSign(context.get(), octets(signature), &size, octets(message),
                                   message.size()) == 1,
                "sign a request");
  return signature;
}

bool Key::has_signed(std::string_view message, std::string_view signature) const {
  const DigestContext context{EVP_MD_CTX_new()};
  return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, get()) == 1 &&
         EVP_DigestVerify(context.get(), octets(signature), signature.size(), octets(message),
                          message.size()) == 1;
}

std::string Key::sealed(const std::string& passphrase) const {
  const Bio out{BIO_new(BIO_s_mem())};
  check_openssl(i2d_PKCS8PrivateKey_bio(out.get(), get(), EVP_aes_256_cbc(), passphrase.data(),
                                        static_cast<int>(passphrase.size()), nullptr, nullptr) == 1,
                "seal a key");
  char* bytes = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(out.get(), &bytes));
  return {bytes, size};
}

Key Key::unseal(std::string_view sealed, const std::string& passphrase) {
  const Bio in{BIO_new_mem_buf(sealed.data(), static_cast<int>(sealed.size()))};
  std::string copy = passphrase;
  return Key{d2i_PKCS8PrivateKey_bio(in.get(), nullptr, nullptr, copy.data())};
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(octets(bytes), bytes.size(), octets(digest));
  return digest;
}

std::string hmac(std::string_view secret, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  check_openssl(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), octets(message),
                     message.size(), octets(digest), nullptr) != nullptr,
                "derive a secret");
  return digest;
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string to_base64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(octets(text), octets(bytes), static_cast<int>(bytes.size())));
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string from_base64(std::string_view text) {
  std::string padded{text};
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size(), '\0');
  if (EVP_DecodeBlock(octets(bytes), octets(padded), static_cast<int>(padded.size())) < 0)
    return {};
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace isobar::transport
