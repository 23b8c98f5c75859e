import signal

import pytest

from benchwarden.execution.worker.processes import interrupts_as_one


def test_an_interrupt_that_a_finaliser_swallows_does_not_silence_the_next():
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with interrupts_as_one():
        Interrupted()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
