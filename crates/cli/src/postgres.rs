//! Connects to PostgreSQL, with `sslmode` and `sslrootcert` as libpq has them. No message holds the URL.

use std::error::Error;
use std::sync::Arc;

use rowplan::store::{StoreError, StoreResult};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};

use crate::database::Access;

pub fn failure(error: tokio_postgres::Error) -> StoreError {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => StoreError::new(error.message()),
        (None, Some(cause)) => StoreError::new(format!("{error}: {cause}")),
        (None, None) => error.into(),
    }
}

pub async fn connect(url: &str, access: Access) -> StoreResult<Client> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let (ours, others): (Vec<_>, Vec<_>) =
        query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
    let setting = |name: &str| {
        let given = ours.iter().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        given
            .map(|text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned())
            .or(std::env::var(format!("PG{}", name.to_uppercase())).ok())
    };
    let invalid = || StoreError::new("the URL is not like postgres://user:password@host:5432/database");
    let mut config: Config =
        format!("{address}?{}", others.join("&")).trim_end_matches('?').parse().map_err(|_| invalid())?;
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    let (mode, roots) = (setting("sslmode").unwrap_or_else(|| "prefer".into()), setting("sslrootcert"));
    config.ssl_mode(match mode.as_str() {
        "disable" => SslMode::Disable,
        "allow" | "prefer" if roots.is_none() => SslMode::Prefer,
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => return Err(StoreError::new("sslmode must be disable, prefer, require, verify-ca or verify-full")),
    });
    let tls = tls(mode.starts_with("verify") || roots.is_some(), roots.as_deref())?;
    let (client, connection) =
        config.connect(tokio_postgres_rustls::MakeRustlsConnect::new(tls)).await.map_err(failure)?;
    tokio::spawn(connection);
    // Compiling takes longer than any of our statements gains by it.
    let read_only = if access == Access::Read { "; SET default_transaction_read_only = on" } else { "" };
    client.batch_execute(&format!("SET jit = off{read_only}")).await.map_err(failure)?;
    Ok(client)
}

fn tls(verifies: bool, roots: Option<&str>) -> StoreResult<ClientConfig> {
    #[expect(
        deprecated,
        reason = "the other provider needs a large C build, which a first `cargo run` should not wait for"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let (unverified, builder) = (
        Unverified(provider.signature_verification_algorithms),
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?,
    );
    if !verifies {
        return Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(unverified)).with_no_client_auth());
    }
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(match roots.filter(|&path| path != "system") {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|error| StoreError::new(format!("sslrootcert: {error}")))?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    Ok(builder.with_root_certificates(store).with_no_client_auth())
}

/// Encrypts without asking who the server is, which is what `prefer` and `require` mean.
#[derive(Debug)]
struct Unverified(WebPkiSupportedAlgorithms);

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
