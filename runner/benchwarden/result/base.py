"""The base class of all parts of a result: frozen, and without NaN or infinity."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
