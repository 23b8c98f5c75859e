"""The loop of a process that reads files with libraries that may crash or hang."""

import pickle
from abc import ABC, abstractmethod
from io import BufferedRWPair
from typing import Generic, TypeVar

from pydantic import BaseModel

Request = TypeVar("Request")


class ReaderServer(ABC, Generic[Request]):
    """It answers each pickled request with a line of JSON, until the driver hangs up."""

    def __init__(self, channel: BufferedRWPair):
        self._channel = channel

    def serve(self) -> None:
        while self._channel.peek(1):
            reply = self.answer(pickle.load(self._channel))
            self._channel.write(reply.model_dump_json().encode() + b"\n")
            self._channel.flush()

    @abstractmethod
    def answer(self, request: Request) -> BaseModel: ...
