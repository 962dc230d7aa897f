from contextlib import closing

from rig.load import Load


def test_every_acknowledged_event_arrives_once_though_the_server_is_killed(tmp_path):
    with closing(Load(tmp_path)) as load:
        outcome = load.run(events=300, clients=50, kills=3)
    assert (outcome.missing, outcome.doubled) == (0, 0)
