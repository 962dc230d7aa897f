//! WeCom answers everything with 200 and an `errcode`, takes its token in the query, and lists 31 days at most.

use serde_json::{Value, json};

use super::{DAY, Example, Service, iso, now, posted, query, reply, require};
use crate::harness::{Reply, Request};

const FIRST_NUMBER: usize = 202_601_010_001;

/// WeCom leaves out what the app may not see, so a page can be shorter than `size`.
const PAGE: usize = 2;

#[derive(Default)]
struct WeCom {
    /// When each request for approval was made, and its status.
    approvals: Vec<(i64, u8)>,
    /// The last of them is the valid one.
    tokens: Vec<String>,
    /// Each is the answer to the next request to its path.
    errors: Vec<(&'static str, i32)>,
}

impl Service for WeCom {
    fn answer(&mut self, request: &Request) -> Result<Reply, Reply> {
        if let Some(at) = self.errors.iter().position(|(end, _)| request.path().ends_with(end)) {
            let (_, code) = self.errors.remove(at);
            if code == 42001 {
                self.tokens.push("not yet given".into());
            }
            return Err(error(code));
        }
        let mut body = match request.path() {
            "/cgi-bin/gettoken" => self.login(request)?,
            "/cgi-bin/oa/getapprovalinfo" => {
                self.list(&self.admit(request, &["starttime", "endtime", "new_cursor", "size"])?)?
            }
            "/cgi-bin/oa/getapprovaldetail" => self.detail(&self.admit(request, &["sp_no"])?)?,
            _ => return Err(Reply::text(404, "")),
        };
        (body["errcode"], body["errmsg"]) = (0.into(), "ok".into());
        Ok(reply(200, body))
    }
}

impl WeCom {
    fn login(&mut self, request: &Request) -> Result<Value, Reply> {
        require(request.method == "GET", || error(43001))?;
        require(query(request, "corpid") == Some("ww-corp"), || error(40013))?;
        require(query(request, "corpsecret") == Some("right-secret"), || error(40001))?;
        self.tokens.push(format!("token-{}", self.tokens.len()));
        Ok(json!({"access_token": self.tokens.last(), "expires_in": 7200}))
    }

    /// The body of a request that has the valid token, and all of `members`.
    fn admit(&self, request: &Request, members: &[&str]) -> Result<Value, Reply> {
        let token = request.query.get("access_token").ok_or_else(|| error(41001))?;
        require(self.tokens.contains(token), || error(40014))?;
        require(self.tokens.last() == Some(token), || error(42001))?;
        let body = posted(request, members).filter(|body| members.iter().all(|name| !body[name].is_null()));
        body.ok_or_else(|| error(301_025))
    }

    fn list(&self, body: &Value) -> Result<Value, Reply> {
        let time = |name| body[name].as_str().and_then(|text| text.parse::<i64>().ok()).ok_or_else(|| error(301_025));
        let (start, end) = (time("starttime")?, time("endtime")?);
        let is_allowed = (1..=31 * DAY).contains(&(end - start)) && matches!(body["size"].as_u64(), Some(1..=100));
        require(is_allowed, || error(301_025))?;
        let from = match body["new_cursor"].as_str() {
            Some("") => Some(0),
            cursor => cursor.and_then(|it| it.strip_prefix(&format!("{start}:"))?.parse().ok()),
        };
        let mut left = (from.ok_or_else(|| error(301_025))?..self.approvals.len())
            .filter(|at| (start..=end).contains(&self.approvals[*at].0));
        let numbers: Vec<_> = left.by_ref().take(PAGE).map(|at| (FIRST_NUMBER + at).to_string()).collect();
        Ok(match left.next() {
            Some(next) => json!({"sp_no_list": numbers, "new_next_cursor": format!("{start}:{next}")}),
            None => json!({"sp_no_list": numbers}),
        })
    }

    fn detail(&self, body: &Value) -> Result<Value, Reply> {
        let at = body["sp_no"].as_str().and_then(|number| number.parse::<usize>().ok()?.checked_sub(FIRST_NUMBER));
        let (time, status) = at.and_then(|at| self.approvals.get(at)).ok_or_else(|| error(301_025))?;
        Ok(json!({"info": {
            "sp_no": body["sp_no"], "sp_name": "请假", "sp_status": status, "apply_time": time,
            "applyer": {"userid": "WangFang", "partyid": "2"}, "apply_data": {"contents": []},
        }}))
    }
}

fn error(code: i32) -> Reply {
    reply(200, json!({"errcode": code, "errmsg": "refused"}))
}

/// Of its three spans of 31 days, the first has two pages and the second none.
fn example(secret: &str, errors: &[(&'static str, i32)]) -> Example<WeCom> {
    let approvals = [70, 69, 68, 5, 2].map(|days| (now() - days * DAY, 1)).into();
    Example::new("wecom-approvals.yaml", WeCom { approvals, errors: errors.into(), ..WeCom::default() })
        .secret("wecom_corp_id", "ww-corp")
        .secret("wecom_secret", secret)
        .param("since", &iso(now() - 75 * DAY)[..10])
}

#[test]
fn it_reads_each_span_with_one_token_and_then_only_the_last_two_weeks() {
    let example = example("right-secret", &[]);

    assert_eq!(example.counts(), (5, 5));
    assert_eq!((example.api.requests().len(), example.service().tokens.len()), (1 + 4 + 5, 1));

    example.service().approvals[3].1 = 2;
    example.service().approvals.push((now() - DAY, 1));
    assert_eq!(example.counts(), (3, 2));
    let applied = example.service().approvals[3].0;
    assert_eq!(
        example
            .database
            .sql("SELECT number, kind, applicant, unixepoch(applied_at) FROM wecom_approvals WHERE status = 2"),
        [format!("202601010004|请假|WangFang|{applied}")]
    );
}

#[test]
fn it_outlasts_a_busy_server_its_rate_limit_and_its_token() {
    for errors in [&[("gettoken", -1), ("info", 42001), ("info", 45009)][..], &[("detail", 42001), ("detail", 45033)]] {
        let example = example("right-secret", errors);

        assert_eq!(example.counts(), (5, 5));
        assert_eq!(example.service().errors, []);
    }
}

#[test]
fn any_other_code_fails_the_run() {
    for path in ["info", "detail"] {
        example("right-secret", &[(path, 301_055)]).run().failed_with(&["fail_when", "301055"]);
    }
}

#[test]
fn a_wrong_secret_fails_and_is_not_shown() {
    let ran = example("wrong-secret", &[]).run();
    ran.failed_with(&["getting a token", "40001"]);
    assert!(!(ran.stdout + &ran.stderr).contains("wrong-secret"));
}
