"""The system under test, and each way to hurt it. All of it is started here, and nothing else is touched."""

import json
import os
import random
import signal
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app.store.cluster import private_cluster
from app.store.cluster_server import Server
from app.store.migrate import migrate
from tests.support.drafting import DRAFTS
from tests.support.model_server import HangUp, Raw, Trickle, model_server
from tests.support.models import fact, facts, openai_settings, plain_model
from tests.support.serving import environment_for, eventually, serving_process, sql

TURN_SECONDS = 3
MODEL_FAILURES = (Raw(status=500), Raw(status=429), Raw("<html>"), HangUp(), Trickle(), "not what was asked")


class System:
    def __init__(self, folder, cluster, model, seed):
        self.url = cluster.owner_url
        self.ports = [0, 0]
        self._folder = folder
        self._model = model
        self._random = random.Random(seed)
        self._environment = environment_for(
            cluster.service_url, turn_timeout=TURN_SECONDS, log_level="error", **openai_settings(model.server)
        )
        self._stacks = [ExitStack(), ExitStack()]
        self.replicas = [None, None]

    def start(self, index):
        self._stacks[index].close()
        self.replicas[index] = self._stacks[index].enter_context(serving_process(self._environment))
        self.ports[index] = self.replicas[index].port

    def close(self):
        for stack in self._stacks:
            stack.close()

    def faults(self, count):
        """Every kind in each round, in a seeded order. A fault returns once it has been repaired."""
        kinds = [self.kill_replica, self.restart_postgres, self.crash_postgres]
        kinds += [self.cut_lock_connections, self.cut_pool_connections, self.fail_model]
        rounds = [self._random.sample(kinds, len(kinds)) for _ in range(0, count, len(kinds))]
        return [fault for faults in rounds for fault in faults][:count]

    def kill_replica(self):
        index = self._random.randrange(2)
        self.replicas[index].process.kill()
        self.start(index)

    def restart_postgres(self):
        self._end_postgres(signal.SIGINT)

    def crash_postgres(self):
        """An immediate shutdown writes no checkpoint, and drops whatever was only in memory."""
        self._end_postgres(signal.SIGQUIT)

    def cut_lock_connections(self):
        self._cut("claimlog-locks")

    def cut_pool_connections(self):
        self._cut("claimlog")

    def fail_model(self):
        self._model.failures.extend(self._random.choices(MODEL_FAILURES, k=12))
        eventually(lambda: not self._model.failures)

    def _cut(self, application):
        cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
        eventually(lambda: sql(self.url, cut, [application]))

    def _end_postgres(self, how):
        server = Server(self._folder / "postgres")
        os.kill(int((server.data / "postmaster.pid").read_text().split()[0]), how)
        eventually(lambda: not server.is_running())
        # Joining the cluster starts its server, which the outer user then keeps running.
        with private_cluster(self._folder):
            pass


class Model:
    """Takes each message for a new description, so that turns change a field and conversations stay live."""

    def __init__(self):
        self.failures = []
        self.server = None

    def __call__(self, request):
        # Long enough that faults land in the middle of turns.
        time.sleep(0.02)
        try:
            return self.failures.pop()
        except IndexError:
            messages = request["messages"]
        if "三条草稿" in messages[0]["content"]:
            return json.dumps({"drafts": DRAFTS})
        if "response_format" not in request:
            return plain_model(messages, extracting=False)
        said = messages[-1]["content"]
        return facts(fact("description", said, said))


@contextmanager
def running_system(seed):
    model = Model()
    with (
        tempfile.TemporaryDirectory(prefix="claimlog-chaos-") as folder,
        private_cluster(Path(folder)) as cluster,
        model_server(model) as model.server,
    ):
        # A killed replica leaves half a request behind, which is no news.
        model.server.handle_error = lambda *_: None
        migrate(cluster.owner_url, cluster.service_url)
        system = System(Path(folder).resolve(), cluster, model, seed)
        try:
            system.start(0)
            system.start(1)
            yield system
        finally:
            system.close()
