//! Which certificate authorities are trusted. A university may have one of its own, or a proxy that has.

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Error, Result};

/// Those in `SSL_CERT_FILE` or `SSL_CERT_DIR`, or else the system's. A system with none gets Mozilla's, which are built in.
pub fn tls_config() -> Result<TlsConfig> {
    let found = rustls_native_certs::load_native_certs();
    let variable = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().find(|name| std::env::var_os(name).is_some());
    let roots = match variable {
        _ if !found.certs.is_empty() => found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into(),
        Some(name) => {
            return Err(Error::Usage(format!("{name} leads to no certificate in PEM form: correct or unset it")));
        }
        None => RootCerts::WebPki,
    };
    Ok(TlsConfig::builder().root_certs(roots).build())
}
