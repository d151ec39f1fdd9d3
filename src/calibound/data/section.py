"""The base of every part of the configuration. `study.config` joins the parts."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A part of the configuration, which refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
