"""A primary and its standby, the network that leads to them, and each way to hurt those."""

import signal
import time
from contextlib import ExitStack, contextmanager

from tests.support.network import link_to
from tests.support.replication import two_nodes, url_through
from tests.support.serving import eventually, sql

DEADLINE_SECONDS = 2
_OUTAGE_SECONDS = (1, 2.5, 4)
"""Within a statement's deadline, past it, and so long that a silent process loses its locks."""


class Database:
    def __init__(self, nodes, links, dice):
        self._primary, self._standby = nodes
        self._links = links
        self._dice = dice
        self.faults = [self.restart_postgres, self.crash_postgres, self.freeze_postgres, self.fail_over]
        self.faults += [self.cut_lock_connections, self.cut_pool_connections, self.cut_network]

    @property
    def owner_url(self):
        return self._primary.url

    def url_for(self, replica):
        return f"{url_through(*self._links[replica])}?connect_timeout={DEADLINE_SECONDS}"

    def restart_postgres(self):
        self._primary.stop()
        self._primary.start()

    def crash_postgres(self):
        self._primary.stop(signal.SIGQUIT)
        self._primary.start()

    def freeze_postgres(self):
        with self._primary.frozen():
            time.sleep(self._dice.choice(_OUTAGE_SECONDS))

    def fail_over(self):
        """The standby first falls behind, so that whatever is acknowledged without it is lost."""
        self._standby.set("primary_conninfo", "")
        time.sleep(self._dice.choice(_OUTAGE_SECONDS))
        self._primary.stop(signal.SIGQUIT)
        self._standby.promote()
        self._primary, self._standby = self._standby, self._primary
        self._standby.follow(self._primary)

    def cut_network(self):
        """Of one replica, or of both."""
        cut_off = self._dice.sample(self._links, self._dice.choice((1, 2)))
        with ExitStack() as mending:
            for link in (link for links in cut_off for link in links):
                link.cut()
                mending.callback(link.mend)
            time.sleep(self._dice.choice(_OUTAGE_SECONDS))

    def cut_lock_connections(self):
        self._terminate("claimlog-locks")

    def cut_pool_connections(self):
        self._terminate("claimlog")

    def _terminate(self, application):
        ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
        eventually(lambda: sql(self.owner_url, ending, [application]))


@contextmanager
def running_database(dice, *, asynchronous):
    with two_nodes() as (primary, standby), ExitStack() as stack:
        if not asynchronous:
            primary.set("synchronous_standby_names", "*")
        standby.follow(primary)
        # Each replica has links of its own, and one of them names the standby first.
        orders = ((primary, standby), (standby, primary))
        links = [[stack.enter_context(link_to(node.socket)) for node in order] for order in orders]
        yield Database((primary, standby), links, dice)
