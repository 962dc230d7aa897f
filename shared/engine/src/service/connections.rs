//! A space's connections, as its stored pipelines have them.

use weir_core::limits::NAME_BYTES;
use weir_core::plan::{AnyConnection, Definition};
use weir_core::redact::Secret;
use weir_core::space::{Space, parse_name};
use weir_core::wording::excerpt;

use super::{Denial, Service};
use crate::Vault;
use crate::host::look_up;

impl Service<'_> {
    pub async fn connection_url(self, space: &Space, name: &str) -> Result<Secret, Denial> {
        let url = match parse_name(name) {
            Ok(name) => look_up(&*self.engine().host, space, Vault::Connections, &name).await?,
            Err(_) => None,
        };
        let name = excerpt(name, NAME_BYTES);
        url.ok_or_else(|| Denial::NotFound(format!("there is no connection `{name}` in the space {space}")))
    }

    /// It reaches only the files that the operator allows.
    pub async fn connection(self, space: &Space, name: &str) -> Result<AnyConnection, Denial> {
        let (url, mut definition) = (self.connection_url(space, name).await?, Definition::default());
        self.0.confine(&mut definition);
        let refusal = |why| Denial::Invalid(format!("the connection `{name}`: {why}"));
        AnyConnection::to_use(url.expose(), &definition).map_err(refusal)
    }
}
