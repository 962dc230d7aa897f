"""Small stored pipelines whose runs can be counted in the table `notes`."""

from rig import Json
from rig.database import Database

SINK = {"sql": {"connection": "warehouse", "table": "notes", "mode": "insert"}}


def noting(*triggers: Json, name: str = "notes", param: str = "note") -> Json:
    """Each run writes its parameter."""
    return {
        "name": name,
        "params": {param: {"type": "Text", "default": name}},
        "source": {"rows": [{"id": 1}]},
        "steps": [{"map": {"note": f"params.{param}"}}],
        "sinks": [SINK],
    } | _triggered(triggers)


def listening(*triggers: Json, field: str = "note") -> Json:
    """Each run writes a field of its event."""
    source = {"event": {}, "fields": {"note": f"{field}:Text"}}
    return {"name": "notes", "source": source, "sinks": [SINK]} | _triggered(triggers)


def _triggered(triggers: tuple[Json, ...]) -> Json:
    return {"triggers": triggers} if triggers else {}


def notes(database: Database) -> list[str]:
    return sorted(note for (note,) in database.execute("SELECT note FROM notes"))
