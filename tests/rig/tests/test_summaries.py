from rig.database import Database

SUMMARY = """  - summary:
      total: {sum: amount}
      large:
        group_count: concat(id, repeat('x', 200))
sinks:"""


def test_summaries_are_as_they_are_locally_but_for_what_no_state_can_hold(orders, logs):
    orders.edit("sinks:", SUMMARY)
    rows = orders.expected_rows()

    summaries = orders.run().succeeded()["summaries"]

    local = orders.run_locally(Database.create())["summaries"]
    assert summaries == {"total": float(sum(row[2] for row in rows)), "large": None}
    assert (local["total"], len(local["large"])) == (summaries["total"], len(rows))
    assert logs.denials() == []
