"""The JSON envelope that every command shares."""

import json
from collections.abc import Mapping
from typing import Any

FORMAT = 1


def json_text(facts: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **facts}, indent=2) + "\n"
