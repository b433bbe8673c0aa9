"""The base of settings and profiles: keys and values as people type them, checked by pydantic."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import match_keys


class Typed(BaseModel):
    """Takes its keys in any spelling, and raises InputError with a line for each mistake."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, defer_build=True)
    noun: ClassVar[str] = "setting"
    joiner: ClassVar[str] = "_"  # between the words of a key, in messages

    def __init__(self, /, **values: Any) -> None:
        names = {name.replace("_", self.joiner): name for name in type(self).model_fields}
        matched = match_keys(values, names, self.noun)
        try:
            super().__init__(**{names[key]: value for key, value in matched.items()})
        except ValidationError as error:
            raise InputError("\n".join(map(self._explain, error.errors()))) from None

    @classmethod
    def _explain(cls, problem: Any) -> str:
        keys = [str(key).replace("_", cls.joiner) for key in problem["loc"]]
        sentence = ": ".join([*keys, str(problem.get("ctx", {}).get("error", problem["msg"]))])
        return sentence if sentence.endswith((".", "?")) else f"{sentence}."
