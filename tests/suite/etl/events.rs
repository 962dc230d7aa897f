//! The WebSocket. A listener that is told of the task's deletion, and of nothing else, has had no run replayed.

use std::time::Duration;

use super::{task, with_task};

const WHOLE: [&str; 3] = ["start", "progress", "finish"];

#[test]
fn those_who_listen_first_are_each_told_of_the_next_run_and_no_other() {
    let (server, database) = with_task();
    let admin = server.admin();

    for rows in [3, 4] {
        let listeners = [admin.listen(1), admin.listen(1)];
        admin.ask("POST /task/1/run").data();
        for (kinds, arguments) in listeners.map(|listener| listener.rest()) {
            assert_eq!(kinds, WHOLE);
            let progress = &arguments[1];
            assert_eq!([&progress["total"], &progress["length"]], [rows; 2]);
            assert!(progress["totalTime"].as_f64().unwrap() > 0.0 && progress["rps"].is_u64(), "{progress}");
        }
        database.sql("INSERT INTO numbers VALUES (4)");
    }

    assert_eq!(database.sql("SELECT count(*) FROM copied"), ["7"]);
}

#[test]
fn a_run_that_nobody_heard_is_replayed_to_one_listener() {
    let (server, _database) = with_task();
    let admin = server.admin();
    admin.listen(1).leave();
    admin.ask("POST /task/1/run").data();
    admin.wait_for(1, "succeeded");

    let [first, second] = [admin.listen(1), admin.listen(1)];
    assert_eq!(first.rest().0, WHOLE);
    second.leave();
    let third = admin.listen(1);

    std::thread::sleep(Duration::from_millis(500));
    admin.ask("DELETE /task/1").data();
    let (kinds, arguments) = third.rest();
    assert_eq!(kinds, ["error"]);
    assert_eq!(arguments, ["there is no task 1 in the space default"]);
}

#[test]
fn a_run_that_ended_long_ago_is_not_replayed() {
    let (server, _database) = with_task();
    let admin = server.admin();
    admin.ask("POST /task/1/run").data();
    admin.wait_for(1, "succeeded");
    std::thread::sleep(Duration::from_secs(5));

    let listener = admin.listen(1);

    std::thread::sleep(Duration::from_millis(500));
    admin.ask("DELETE /task/1").data();
    assert_eq!(listener.rest().0, ["error"]);
}

#[test]
fn a_failed_run_ends_in_its_error() {
    let (server, database) = with_task();
    let admin = server.admin();
    database.sql("DROP TABLE numbers");

    admin.ask("POST /task/1/run").data();
    let (kinds, arguments) = admin.listen(1).rest();

    assert_eq!(kinds, ["start", "progress", "error"]);
    assert!(arguments[2].as_str().unwrap().contains("numbers"), "{arguments:?}");
    assert_eq!(admin.wait_for(1, "failed")["Err"], arguments[2]);
}

#[test]
fn a_long_run_tells_its_progress_and_outlasts_a_listener_until_it_is_stopped() {
    let (server, database) = with_task();
    let admin = server.admin();
    database.sql("CREATE VIEW slow AS SELECT n FROM numbers, pg_sleep(60)");
    admin.send("PUT /task/1", &task("copy", "slow")).data();
    admin.ask("POST /task/1/run").data();
    let mut leaving = admin.listen(1);
    assert_eq!(leaving.event().unwrap().0, "start");
    leaving.leave();

    let mut listener = admin.listen(1);
    let events = [(); 3].map(|()| listener.event().unwrap());
    assert_eq!(events.each_ref().map(|event| &*event.0), ["start", "progress", "progress"]);
    assert!(events[1].1["totalTime"].as_f64() < events[2].1["totalTime"].as_f64());
    assert_eq!(admin.ask("GET /task/1").data()["State"], "running");
    admin.ask("POST /task/1/run").refused(409, &["already running"]);
    admin.ask("POST /task/1/stop").data();

    assert_eq!(listener.rest().0, ["progress", "stop"]);
    admin.wait_for(1, "stopped");
}

#[test]
fn a_request_that_is_no_handshake_is_refused() {
    let (server, _database) = with_task();

    server.admin().ask("GET /task/1/events").refused(400, &["WebSocket"]);
}
