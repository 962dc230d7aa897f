//! `svr-api/fs`.

use encoding_rs::{Encoding, UTF_8};
use rquickjs::TypedArray;
use tokio::io::{AsyncRead, AsyncReadExt};
use weir_connectors::reach;
use weir_core::limits::MB;
use weir_core::plan::Ability;
use weir_core::{Error, Result};

use super::Host;
use crate::call::Call;

pub fn furnish(host: &Host<'_>) -> rquickjs::Result<()> {
    host.add("readBytes", |call, ctx, (path,): (String,)| {
        Ok(TypedArray::<u8>::new_copy(ctx.clone(), call.read(&path)?)?)
    })?;
    host.add("readText", |call, _, (path, label): (String, Option<String>)| {
        let unknown = |label: &str| Error::fail(format!("`{label}` is not an encoding; write one like utf-8 or gbk"));
        let encoding = label.map_or(Ok(UTF_8), |it| Encoding::for_label(it.as_bytes()).ok_or_else(|| unknown(&it)))?;
        match encoding.decode(&call.read(&path)?) {
            (text, _, false) => Ok(text.into_owned()),
            (_, encoding, true) => {
                let name = encoding.name();
                Err(Error::fail(format!("{path} is not {name} text; give its encoding, as in `readText(path, 'gbk')`"))
                    .into())
            }
        }
    })
}

impl Call {
    fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.require(Ability::Files, "reading a file")?;
        let read = async {
            let local = self.shared().plan.folder.locate(path).map_err(Error::fail)?;
            self.read_all(tokio::fs::File::open(reach(&local).map_err(Error::fail)?).await.map_err(Error::fail)?).await
        };
        self.wait(read).map_err(|error| error.at(format_args!("cannot read {path}")))
    }

    /// As far as the script could hold it.
    pub(super) async fn read_all(&self, from: impl AsyncRead + Unpin) -> Result<Vec<u8>> {
        let (mut bytes, limit) = (Vec::new(), self.script.memory);
        from.take(limit as u64 + 1).read_to_end(&mut bytes).await.map_err(Error::fail)?;
        let too_large = || Error::fail(format!("it is larger than the script's `memory` of {} MB", limit / MB));
        (bytes.len() <= limit).then_some(bytes).ok_or_else(too_large)
    }
}
