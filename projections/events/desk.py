"""What an advisor writes to a session's own stream."""

from projections.events.session import ClientWrite


class MarkedHandled(ClientWrite):
    """Takes the session off the queue, until the caller speaks again or its stage moves."""

    type = "marked_handled"
