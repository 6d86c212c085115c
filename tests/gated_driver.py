"""A submitted job's Python, whose driver waits between training steps where a test tells it to.

python gated_driver.py GATES -m MODULE FOLDER
"""

import runpy
import sys
import time
from pathlib import Path


class Gates:
    def __init__(self, folder):
        self.folder = Path(folder)

    def close(self, *kinds):
        for kind in kinds:
            (self.folder / f"{kind}.reached").unlink(missing_ok=True)
            (self.folder / f"{kind}.closed").touch()

    def open(self, kind):
        (self.folder / f"{kind}.closed").unlink(missing_ok=True)

    def is_reached(self, kind):
        return (self.folder / f"{kind}.reached").exists()

    def wait(self, output, is_stopping):
        """At the gate of any model that `output` has begun. A request to stop opens it."""
        for gate in self.folder.glob("*.closed"):
            if (output / f"{gate.stem}.zarr").exists():
                gate.with_suffix(".reached").touch()
                while gate.exists() and not is_stopping():
                    time.sleep(0.02)
                self.open(gate.stem)


if __name__ == "__main__":
    from topicmill.models.training.checkpoints import StoredCheckpoints
    from topicmill.runtime import batch_cluster, stopping

    _, gates, _, module, folder = sys.argv
    offer = StoredCheckpoints.offer

    def wait_and_offer(*arguments):
        Gates(gates).wait(Path(folder).parent, stopping.is_requested)
        offer(*arguments)

    StoredCheckpoints.offer, batch_cluster.QUEUE_SECONDS = wait_and_offer, 0.5
    sys.argv = [module, folder]
    runpy.run_module(module, run_name="__main__")
