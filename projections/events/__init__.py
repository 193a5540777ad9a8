"""Every event type. Importing this package registers them all for reading."""

from projections.events import access, custody, session
from projections.events.base import Event, Frozen, Recorded, UnknownEvent, event_from

__all__ = ["Event", "Frozen", "Recorded", "UnknownEvent", "access", "custody", "event_from", "session"]
