"""Every event type. Importing this package registers them all for reading."""

from projections.events import session
from projections.events.base import Event, Frozen, Recorded, UnknownEvent, event_from

__all__ = ["Event", "Frozen", "Recorded", "UnknownEvent", "event_from", "session"]
