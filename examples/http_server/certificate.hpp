#pragma once

// The server's TLS identity: from files, or made up for one run.

#include <boost/asio/ssl/context.hpp>

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>

namespace example {

namespace asio = boost::asio;

inline void use_self_signed_certificate(asio::ssl::context& tls) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  const std::unique_ptr<X509, decltype(&X509_free)> owner{X509_new(), X509_free};
  X509* const certificate = owner.get();
  const auto* const host = reinterpret_cast<const unsigned char*>("localhost");
  constexpr long year = 365L * 24 * 60 * 60;
  const bool made = key && certificate &&
                    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN",
                                               MBSTRING_ASC, host, -1, -1, 0) &&
                    X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) &&
                    X509_gmtime_adj(X509_getm_notBefore(certificate), 0) &&
                    X509_gmtime_adj(X509_getm_notAfter(certificate), year) &&
                    X509_set_pubkey(certificate, key.get()) &&
                    X509_sign(certificate, key.get(), EVP_sha256()) &&
                    SSL_CTX_use_certificate(tls.native_handle(), certificate) &&
                    SSL_CTX_use_PrivateKey(tls.native_handle(), key.get());
  if (!made)
    throw std::runtime_error("OpenSSL could not make a self-signed certificate");
}

inline void use_certificate_files(asio::ssl::context& tls, const std::string& certificate,
                                  const std::string& key) try {
  for (const std::string& path : {certificate, key})
    if (!std::ifstream{path})
      throw std::invalid_argument("cannot read " + path);
  tls.use_certificate_chain_file(certificate);
  tls.use_private_key_file(key, asio::ssl::context::pem);
  if (!SSL_CTX_check_private_key(tls.native_handle()))
    throw std::invalid_argument(key + " is not the key of " + certificate);
} catch (const boost::system::system_error& error) {
  throw std::invalid_argument(certificate + " and " + key +
                              " are not a PEM certificate and its key: " + error.code().message());
}

inline asio::ssl::context make_tls_context(const std::string& certificate_file,
                                           const std::string& key_file) {
  if (certificate_file.empty() != key_file.empty())
    throw std::invalid_argument("give both a certificate and a key, or neither");
  asio::ssl::context tls{asio::ssl::context::tls_server};
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  if (certificate_file.empty())
    use_self_signed_certificate(tls);
  else
    use_certificate_files(tls, certificate_file, key_file);
  return tls;
}

} // namespace example
