"""Request paths."""

from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Scope


class _AnyText(PathConvertor):
    """`{id:text}` may hold slashes, and also line breaks, at which `{id:path}` stops."""

    regex = r"[\s\S]*"


register_url_convertor("text", _AnyText())


def route_path(scope: Scope) -> str:
    """The path without the prefix under which the app is mounted."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))
