//! One call of a script, from its first line to its last row, on a thread of its own.

mod context;
mod rows;

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use weir_connectors::{Database, Page};
use weir_core::expr::Constant;
use weir_core::limits::LOCK_WAIT;
use weir_core::plan::{Ability, Script, TableName};
use weir_core::value::Zone;
use weir_core::{Error, Result};

use crate::input::Input;
use crate::output::{Outlet, Output};
use crate::runner::Shared;
use crate::sandbox::{self, Clock, Leash, Limits, Sandbox, Stop, Thrown};
use crate::{Feed, Runner};

pub struct Order {
    pub runner: Runner,
    pub script: Arc<Script>,
    /// A source has no input 0.
    pub feeds: Vec<Option<Arc<dyn Feed>>>,
    pub outlet: Outlet,
}

/// The script stops when this is dropped.
pub struct Running {
    leash: Leash,
    /// For a script that does not stop when its time is up.
    late: Error,
    ended: oneshot::Receiver<Result<Ended>>,
}

pub struct Ended {
    pub last: Page,
    /// For each row of a `per: chunk` script, how many it had read when it wrote that.
    pub read_before: Vec<usize>,
}

pub struct Call {
    runner: Runner,
    pub script: Arc<Script>,
    clock: Rc<Clock>,
    runtime: Handle,
    inputs: Vec<Option<RefCell<Input>>>,
    output: RefCell<Output>,
    outlet: Outlet,
    read_before: RefCell<Vec<usize>>,
    /// What the script must not catch and go on from, since it would miss rows.
    fatal: RefCell<Option<Error>>,
    /// By the names that the script has for them.
    pub databases: RefCell<BTreeMap<String, Database>>,
    /// The values of the `:name`s in the queries that it has been given.
    pub bound: RefCell<BTreeMap<String, Constant>>,
    /// The tables that weir has filled for it, with their connections.
    pub scratch: RefCell<Vec<(String, TableName)>>,
}

impl Order {
    pub fn start(self) -> Result<Running> {
        let ((clock, leash), (end, ended), runtime) =
            (Clock::start(self.script.timeout), oneshot::channel(), Handle::current());
        let (late, span) = (Error::fail(limits(&self.script).late()).at(&self.script.label), tracing::Span::current());
        sandbox::spawn(move || {
            let (_runtime, _span) = (runtime.enter(), span.enter());
            let Self { runner, script, feeds, outlet } = self;
            let call = Rc::new(Call {
                inputs: feeds.into_iter().map(|feed| Some(Input::new(feed?).into())).collect(),
                runner,
                script,
                clock: clock.into(),
                runtime: runtime.clone(),
                outlet,
                output: RefCell::default(),
                read_before: RefCell::default(),
                fatal: RefCell::default(),
                databases: RefCell::default(),
                bound: RefCell::default(),
                scratch: RefCell::default(),
            });
            let ended = call.run();
            call.clear_up();
            end.send(ended.map_err(|error| call.shared().plan.redactor.redact_error(error).at(&call.script.label)))
                .is_ok()
        })?;
        Ok(Running { leash, late, ended })
    }
}

impl Running {
    /// Can be given up on, and asked again.
    pub async fn end(&mut self) -> Result<Ended> {
        tokio::select! {
            ended = &mut self.ended => ended.unwrap_or_else(|_| Err(Error::fail("the script's engine has failed"))),
            () = self.leash.broken() => Err(self.late.clone()),
        }
    }
}

fn limits(script: &Script) -> Limits {
    Limits { timeout: script.timeout, memory: script.memory }
}

impl Call {
    fn run(self: &Rc<Self>) -> Result<Ended> {
        let printer = self.clone();
        let print = move |text: &str| {
            let Shared { plan, console, .. } = printer.shared();
            console.print(&format!("{}: {}", printer.script.label, plan.redactor.redact(text)));
        };
        let sandbox = Sandbox {
            program: self.script.program.clone(),
            limits: limits(&self.script),
            clock: self.clock.clone(),
            zone: self.zone().clone(),
            print: Rc::new(print),
        };
        let done = sandbox.run(|ctx| context::enter(self, &sandbox, ctx));
        self.fatal.take().map_or(Ok(()), Err)?;
        self.finish(done.map_err(|thrown| self.tell(thrown))?)
    }

    fn tell(&self, Thrown { message, place }: Thrown) -> Error {
        match place {
            Some(place) => Error::fail(message).at(self.shared().plan.document.place(place.offset)),
            None => Error::fail(message),
        }
    }

    fn clear_up(&self) {
        for (name, table) in self.scratch.take() {
            let dropped = self.database(&name).and_then(|mut database| {
                self.runtime
                    .block_on(tokio::time::timeout(LOCK_WAIT, database.drop_table(&table)))
                    .map_err(Error::fail)?
            });
            dropped.unwrap_or_else(|error| self.warn(format_args!("the table {table} is left on `{name}`: {error}")));
        }
        if self.script.is_per_chunk {
            self.databases.take().into_values().for_each(|database| self.shared().take_back(database));
        }
    }

    pub fn shared(&self) -> &Shared {
        &self.runner.0
    }

    pub fn zone(&self) -> &Zone {
        &self.shared().plan.context.zone
    }

    pub fn warn(&self, warning: impl std::fmt::Display) {
        self.shared().console.warn(self.shared().plan.redactor.redact(&format!("{}: {warning}", self.script.label)));
    }

    /// `what` is how the script asked for it.
    pub fn require(&self, ability: Ability, what: &str) -> Result<()> {
        let refusal = || Error::fail(format!("{what} needs `{}` in the script's `allow` list", ability.name()));
        self.script.allow.contains(&ability).then_some(()).ok_or_else(refusal)
    }

    pub fn input(&self, index: usize) -> Result<RefMut<'_, Input>> {
        match self.inputs.get(index) {
            Some(Some(input)) => input.try_borrow_mut().map_err(Error::fail),
            Some(None) => Err(Error::fail("a source has no input 0; those under `inputs` count from 1")),
            None => Err(Error::fail(format!("there is no input {index}; the last is {}", self.inputs.len() - 1))),
        }
    }

    /// Blocks for what the script has asked for.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(self.clock.counted(work)).unwrap_or_else(|| Err(stopped()))
    }

    /// Blocks for rows to come or to be taken. That takes none of the script's time, and a failure ends it.
    pub fn wait_for_pipeline<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let done = self.runtime.block_on(self.clock.uncounted(work)).ok_or_else(stopped)?;
        done.inspect_err(|error| self.fail(error.clone()))
    }

    fn fail(&self, error: Error) {
        self.fatal.borrow_mut().get_or_insert(error);
        self.clock.stop(Stop::Halted);
    }
}

fn stopped() -> Error {
    Error::fail("the script was stopped")
}
