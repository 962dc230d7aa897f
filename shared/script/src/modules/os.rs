//! `svr-api/os`.

use std::process::Stdio;
use std::time::Duration;

use encoding_rs::UTF_8;
use rquickjs::Object;
use rquickjs::convert::List;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use weir_core::expr::may_read_variable;
use weir_core::plan::Ability;
use weir_core::{Error, Result};

use super::Host;
use super::http::milliseconds;
use crate::call::Call;

type Exited = List<(Option<i32>, String, String)>;

pub fn furnish<'js>(host: &Host<'js>) -> rquickjs::Result<()> {
    host.add("exec", |call, _, (program, arguments, options): (String, Vec<String>, Object<'js>)| {
        call.require(Ability::Exec, "`exec`")?;
        if !call.shared().terms.may_exec {
            return Err(Error::fail("a server runs `exec` only if its operator sets WEIR_ALLOW_EXEC").into());
        }
        let (stdin, timeout): (String, _) = (options.get("stdin")?, milliseconds(&options)?.unwrap_or(Duration::MAX));
        let late = |_| Err(Error::fail(format!("it was stopped at its `timeout` of {timeout:?}")));
        let exited =
            async { tokio::time::timeout(timeout, call.exec(&program, &arguments, &stdin)).await.unwrap_or_else(late) };
        Ok(call.wait(exited).map_err(|error| error.at(format_args!("the program {program}")))?)
    })
}

impl Call {
    async fn exec(&self, program: &str, arguments: &[String], stdin: &str) -> Result<Exited> {
        let mut command = Command::new(program);
        let allowed = self.shared().plan.context.allowed_env.as_ref();
        let is_passed = |name: &str| name == "PATH" || may_read_variable("program", name, allowed).is_ok();
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_passed(&name.to_string_lossy())));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        if let Some(folder) = &self.shared().plan.folder.path {
            command.current_dir(folder);
        }
        let mut child = command.spawn().map_err(Error::fail)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut input, output), errors) = pipes.expect("all three are piped");
        // A program need not read its input.
        let feed = async move { input.write_all(stdin.as_bytes()).await.or(Ok(())) };
        let ((), output, errors) = tokio::try_join!(feed, self.read_all(output), self.read_all(errors))?;
        let [output, errors] = [output, errors].map(|bytes| self.decode(&bytes, UTF_8, "a program's output"));
        Ok(List((child.wait().await.map_err(Error::fail)?.code(), output, errors)))
    }
}
