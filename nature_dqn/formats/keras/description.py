"""A model's architecture, from the JSON or YAML that Keras wrote to plain dicts and lists."""

import json
from itertools import count
from typing import Any

import yaml

from nature_dqn.errors import InputError

MOST_VALUES = 100_000  # YAML's references can make a small file stand for a huge one


class _PlainLoader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads whatever is tagged as a Python object as the plain data inside it, and so runs nothing."""

    def plain(self, tag: str, node: Any) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return self.construct_sequence(node, deep=True)
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        return int(node.value) if tag in ("long", "int") else node.value

    def flatten_mapping(self, node: Any) -> None:
        """Leave merge keys unmerged: Keras writes none, and they can multiply without limit."""


_PlainLoader.add_multi_constructor("tag:yaml.org,2002:python/", _PlainLoader.plain)


def stored_description(text: str) -> dict[str, Any]:
    """Return it as Keras takes it. Only `parse_description` checks its size."""
    try:
        stored = json.loads(text) if text.lstrip()[:1] in '{"' else yaml.load(text, _PlainLoader)
        if isinstance(stored, str) and text.lstrip()[0] == '"':  # from json.dump(model.to_json(), file)
            return stored_description(stored)
    except (json.JSONDecodeError, yaml.YAMLError) as error:
        raise InputError(
            f"the architecture is not the JSON or YAML that Keras writes: {str(error)[:200]!r}"
        ) from error
    if not isinstance(stored, dict) or not stored.keys() & {"class_name", "name"}:
        raise InputError("the architecture is not the JSON or YAML that Keras writes: it names no model")
    return stored


def parse_description(text: str) -> dict[str, Any]:
    stored = stored_description(text)
    values = count()

    def plain(value: Any) -> Any:
        """Replace the wrappers in which Keras marks tuples by lists."""
        if next(values) > MOST_VALUES:
            raise InputError(f"the architecture has more than the limit of {MOST_VALUES:,} values")
        if isinstance(value, dict):
            if value.get("class_name") == "__tuple__":
                items = value.get("items", value.get("config"))
                return plain(items["value"] if isinstance(items, dict) else items)
            return {key: plain(item) for key, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, list) else value

    return {key: plain(value) for key, value in stored.items()}
