//! Each row arrives once, whichever stage dies, is repeated, or comes back late.

use weir_engine::{Ending, Report, Stage, Status, Ticket, next};

use crate::harness::{Api, Cloud, Database, Project, assert_has, numbers, step};

const PAGES: usize = 5;

struct Scene {
    cloud: Cloud,
    database: Database,
    project: Project,
    pipeline: String,
}

impl Scene {
    /// The table has no key, so it would take a row twice.
    fn new(database: Database) -> Self {
        let (project, api) = (Project::new(), Api::serve(|request| numbers(request, PAGES)));
        let sinks = "[{sql: {connection: db, table: t}}, {file: '${env.FOLDER}/out.csv'}]";
        let pipeline = format!("name: p\n{}steps: [filter: id % 10 != 0]\nsinks: {sinks}", api.source());
        let env = [("WEIR_CONNECTION_DB", &*database.url), ("FOLDER", project.folder().to_str().unwrap())];
        Self { cloud: Cloud::new(project.folder(), &env), database, project, pipeline }
    }

    #[track_caller]
    fn assert_each_row_is_there_once(&self, report: &Report) {
        let ids: Vec<_> = (1..=PAGES * 10).filter(|id| id % 10 != 0).map(|id| id.to_string()).collect();
        assert_eq!((report.status, report.read, report.filtered), (Status::Succeeded, 50, 5), "{report:?}");
        assert_eq!(report.sinks.iter().map(|sink| sink.counts.written).collect::<Vec<_>>(), [45, 45]);
        assert_eq!(self.database.sql("SELECT id FROM t ORDER BY id"), ids);
        assert_eq!(self.project.read("out.csv"), format!("id\n{}\n", ids.join("\n")));
        assert_eq!(self.project.shell("find staged -type f").stdout, "");
    }
}

fn both() -> [Scene; 2] {
    [Database::postgres(), Database::sqlite()].map(Scene::new)
}

#[tokio::test]
async fn a_stage_may_die_before_or_after_any_write_to_the_store() {
    for is_written in [false, true] {
        for commits in 0.. {
            let scene = Scene::new(Database::sqlite());
            let ticket = scene.cloud.start(&scene.pipeline, false).await;
            scene.cloud.fail_after(commits, is_written);

            scene.assert_each_row_is_there_once(&scene.cloud.run_to_the_end(&ticket).await);
            if !scene.cloud.has_failed() {
                assert!(commits > 3 * PAGES as i64);
                break;
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_stage_may_run_twice_at_once_and_again_late() {
    for scene in both() {
        let ticket = scene.cloud.start(&scene.pipeline, false).await;
        while next(&scene.cloud.job(&ticket).await.run()) != Stage::Finish {
            let [one, twin, late] =
                [scene.cloud.job(&ticket).await, scene.cloud.job(&ticket).await, scene.cloud.job(&ticket).await];
            tokio::try_join!(step(&one), step(&twin)).unwrap();
            step(&late).await.unwrap();
        }
        scene.assert_each_row_is_there_once(&scene.cloud.run_to_the_end(&ticket).await);
    }
}

#[tokio::test]
async fn a_load_that_was_believed_dead_cannot_write_after_its_run_has_ended() {
    for scene in both() {
        let ticket = scene.cloud.start(&scene.pipeline, false).await;
        scene.cloud.advance_to(&ticket, &Stage::Load).await;
        let zombie = scene.cloud.job(&ticket).await;

        let timeout = Ending::Caught(weir_core::Error::retry("timed out"));
        let report = scene.cloud.engine.finish(&ticket, None, timeout).await.unwrap();

        assert_has(&step(&zombie).await.unwrap_err().message, &["superseded"]);
        assert_eq!(scene.database.sql("SELECT count(*) FROM t"), ["0"]);
        assert_eq!((report.can_continue, report.sinks[0].counts.written), (true, 0));

        let continued = scene.cloud.start(&scene.pipeline, false).await;
        assert_eq!(continued.run, ticket.run);
        scene.assert_each_row_is_there_once(&scene.cloud.run_to_the_end(&continued).await);
    }
}

#[tokio::test]
async fn a_late_load_cannot_spoil_a_file_after_the_staged_rows_are_gone() {
    let scene = Scene::new(Database::sqlite());
    let ticket = scene.cloud.start(&scene.pipeline, false).await;
    let mut last_load = scene.cloud.job(&ticket).await;
    while let job = scene.cloud.job(&ticket).await
        && next(&job.run()) != Stage::Finish
    {
        last_load = scene.cloud.job(&ticket).await;
        step(&job).await.unwrap();
    }
    let report = scene.cloud.run_to_the_end(&ticket).await;

    assert_has(&step(&last_load).await.unwrap_err().message, &["missing"]);
    scene.assert_each_row_is_there_once(&report);
}

#[tokio::test]
async fn a_stage_of_an_earlier_epoch_publishes_nothing() {
    let scene = Scene::new(Database::sqlite());
    let first = scene.cloud.start(&scene.pipeline, false).await;
    let zombie = scene.cloud.job(&first).await;
    let second = scene.cloud.start(&scene.pipeline, false).await;

    assert_has(&step(&zombie).await.unwrap_err().message, &["superseded"]);
    assert_eq!(scene.cloud.job(&second).await.run().report.read, 0);
    scene.assert_each_row_is_there_once(&scene.cloud.run_to_the_end(&second).await);
}

#[tokio::test]
async fn a_hand_over_takes_one_epoch_however_often_it_is_asked() {
    let scene = Scene::new(Database::sqlite());
    let first = scene.cloud.start(&scene.pipeline, false).await;
    scene.cloud.advance_to(&first, &Stage::Load).await;

    for _ in 0..2 {
        assert_eq!(scene.cloud.engine.hand_over(&first).await.unwrap().epoch, first.epoch + 1);
    }

    let second = Ticket { epoch: first.epoch + 1, ..first };
    scene.assert_each_row_is_there_once(&scene.cloud.run_to_the_end(&second).await);
}

#[tokio::test]
async fn a_failed_run_counts_the_rows_of_a_commit_that_only_the_ledger_knows() {
    for scene in both() {
        let ticket = scene.cloud.start(&scene.pipeline, false).await;
        scene.cloud.advance_to(&ticket, &Stage::Load).await;
        // The first commit makes the store's id, and the second would have recorded the first segment.
        scene.cloud.fail_after(1, false);
        let error = step(&scene.cloud.job(&ticket).await).await.unwrap_err();

        let report = scene.cloud.engine.finish(&ticket, None, Ending::Caught(error)).await.unwrap();

        assert_eq!(scene.database.sql("SELECT count(*) FROM t"), ["9"]);
        assert_eq!((report.status, report.sinks[0].counts.written), (Status::Failed, 9));
    }
}

#[tokio::test]
async fn a_database_that_lost_rows_of_the_run_is_not_written_to() {
    let scene = Scene::new(Database::sqlite());
    let ticket = scene.cloud.start(&scene.pipeline, false).await;
    for stage in [Stage::Load, Stage::Extract, Stage::Load] {
        scene.cloud.advance_to(&ticket, &stage).await;
    }
    scene.database.sql("DELETE FROM t; DROP TABLE _weir_ledger");

    let error = step(&scene.cloud.job(&ticket).await).await.unwrap_err();

    assert_has(&error.message, &["has lost rows", "row 20"]);
}
