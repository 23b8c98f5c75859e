import pickle
import threading

import pytest
from pydantic import BaseModel

from benchwarden.execution.server_process import ProcessEnded, ServerProcess
from benchwarden.execution.worker.variables import Variables


class HangingServer:
    def __init__(self, channel):
        self._channel = channel

    def serve(self):
        pickle.load(self._channel)
        threading.Event().wait()


def test_a_process_that_hangs_is_ended():
    process = ServerProcess(Variables.allowed({}, None), HangingServer, BaseModel)
    with pytest.raises(ProcessEnded, match="took too long"):
        process.ask("anything", seconds=0.1)
    assert not process.is_alive
