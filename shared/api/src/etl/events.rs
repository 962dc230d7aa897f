//! The WebSocket that tells of one run of a task, and then closes.

use std::time::Duration;

use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use weir_engine::{Report, Status};

use super::listeners::{Listener, Listeners};
use super::runs;
use super::tasks::Id;
use crate::Problem;
use crate::access::{Reader, Scope};

/// A run may be another process's, so only the store tells of it.
const POLL: Duration = Duration::from_millis(200);

const BETWEEN_PROGRESS: Duration = Duration::from_secs(1);

/// A listener whose machine is gone says nothing, and only sending to it shows that.
const BETWEEN_PINGS: Duration = Duration::from_secs(20);

/// How long a listener may take to accept a frame, or to answer the closing one.
const PATIENCE: Duration = Duration::from_secs(10);

/// A listener has nothing to say.
const INCOMING_BYTES: usize = 4096;

pub async fn listen(
    Reader(scope): Reader,
    id: Id,
    Extension(listeners): Extension<Listeners>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let task = id.task(&scope).await?;
    let upgrade =
        upgrade.map_err(|it| Problem::new(it.status(), format!("this is a WebSocket: {}", it.body_text())))?;
    // It joins before the handshake is answered, so that it cannot miss a run which is started after that.
    let listener = listeners.join(task.id, scope.service().engine().host.now());
    let upgrade = upgrade.max_frame_size(INCOMING_BYTES).max_message_size(INCOMING_BYTES);
    Ok(upgrade.on_upgrade(move |socket| serve(socket, scope, id, listener)))
}

async fn serve(socket: WebSocket, scope: Scope, id: Id, listener: Listener) {
    let (outgoing, mut incoming) = socket.split();
    let mut teller = Teller { outgoing, scope, last_sent: Instant::now() };
    let told = tokio::select! {
        told = teller.tell(&id, listener) => told,
        () = until_closed(&mut incoming) => Err(Cut::Gone),
    };
    if let Err(Cut::Problem(problem)) = told {
        let _ = teller.event("error", problem.detail.into()).await;
    }
    let _ = teller.send(Message::Close(Some(CloseFrame { code: close_code::NORMAL, reason: "".into() }))).await;
    // To close with something unread would reset the connection, and could cost the listener its last frames.
    let _ = timeout(PATIENCE, until_closed(&mut incoming)).await;
}

async fn until_closed(incoming: &mut SplitStream<WebSocket>) {
    while let Some(Ok(_)) = incoming.next().await {}
}

/// Why a run is not told to its end.
enum Cut {
    Gone,
    Problem(Problem),
}

impl<T: Into<Problem>> From<T> for Cut {
    fn from(problem: T) -> Self {
        Self::Problem(problem.into())
    }
}

struct Teller {
    outgoing: SplitSink<WebSocket, Message>,
    scope: Scope,
    last_sent: Instant,
}

impl Teller {
    async fn tell(&mut self, id: &Id, listener: Listener) -> Result<(), Cut> {
        let mut report = self.next_run(id, listener.since).await?;
        while report.waiting {
            report = self.later(&report).await?;
        }
        self.event("start", Value::Null).await?;
        while report.status == Status::Running {
            if self.last_sent.elapsed() >= BETWEEN_PROGRESS {
                self.progress(&report).await?;
            }
            report = self.later(&report).await?;
        }
        self.progress(&report).await?;
        match report.status {
            Status::Succeeded => self.event("finish", Value::Null).await?,
            Status::Stopped => self.event("stop", Value::Null).await?,
            _ => self.event("error", report.error.unwrap_or_default().into()).await?,
        }
        listener.was_told(report.ended_at.unwrap_or_default());
        Ok(())
    }

    /// One that is under way or has ended after `since`, as soon as there is one.
    async fn next_run(&mut self, id: &Id, since: Timestamp) -> Result<Report, Cut> {
        loop {
            let latest = runs::latest(&self.scope, &id.task(&self.scope).await?).await?.into_iter().next();
            if let Some(report) = latest.filter(|report| report.ended_at.is_none_or(|end| end > since)) {
                return Ok(report);
            }
            self.pause().await?;
        }
    }

    async fn later(&mut self, report: &Report) -> Result<Report, Cut> {
        self.pause().await?;
        Ok(self.scope.service().report(&self.scope.space, &report.run).await?)
    }

    async fn pause(&mut self) -> Result<(), Cut> {
        if self.last_sent.elapsed() >= BETWEEN_PINGS {
            self.send(Message::Ping(Default::default())).await?;
        }
        sleep(POLL).await;
        Ok(())
    }

    /// No source is counted ahead, so its `length` is only known to be what has been read.
    async fn progress(&mut self, report: &Report) -> Result<(), Cut> {
        let until = report.ended_at.unwrap_or_else(|| self.scope.service().engine().host.now());
        let millis = until.duration_since(report.started_at).as_millis().max(1) as u64;
        let (seconds, rows) = (millis as f64 / 1000.0, report.read);
        self.event(
            "progress",
            json!({"totalTime": seconds, "total": rows, "rps": rows * 1000 / millis, "length": rows}),
        )
        .await
    }

    async fn event(&mut self, kind: &str, args: Value) -> Result<(), Cut> {
        self.send(Message::text(json!({"EType": kind, "Args": args}).to_string())).await
    }

    async fn send(&mut self, message: Message) -> Result<(), Cut> {
        self.last_sent = Instant::now();
        timeout(PATIENCE, self.outgoing.send(message)).await.ok().and_then(Result::ok).ok_or(Cut::Gone)
    }
}
