"""Keep a visitor's files in a folder of their own, within a size limit."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from omistat.reporting.script import Upload
from omistat_containers.errors import InputError

_MOST_NAME_BYTES = 200
# Shiny's own scripts need inline code and eval; no source names another host.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


class VisitorFolder:
    """One visitor's private folder, with a subfolder for each upload and each run."""

    def __init__(self) -> None:
        self._root = tempfile.TemporaryDirectory(prefix="omistat-app-", ignore_cleanup_errors=True)

    def new_folder(self) -> Path:
        """An empty folder."""
        return Path(tempfile.mkdtemp(dir=self._root.name))

    def adopt(self, received: Iterable[Mapping[str, Any]]) -> list[Upload]:
        """Take over files that Shiny received, side by side and under the visitor's names."""
        folder, uploads = self.new_folder(), []
        for info in received:
            source = Path(info["datapath"]).resolve()
            # The browser can set any input, so the path must prove to be one of Shiny's uploads.
            if not (source.match("fileupload-*/*/*") and source.is_file()):
                raise InputError("The upload did not arrive.", "Choose the file again.")
            name = re.sub(r"[\x00-\x1f/\\]", "_", info["name"]).strip(". ") or "upload"
            name = name.encode(errors="replace")[-_MOST_NAME_BYTES:].decode(errors="ignore")
            if (folder / name).exists():
                raise InputError(f"Two files are called {name!r}.", "Rename one of them.")
            uploads.append(Upload(Path(shutil.move(source, folder / name))))
        return uploads

    def without_paths(self, message: str) -> str:
        """A message that names files as the visitor knows them."""
        return re.sub(re.escape(self._root.name) + r"[/\\]\w+[/\\]", "", message)

    def close(self) -> None:
        """Delete everything."""
        self._root.cleanup()


def guarded(app: ASGIApp, max_upload_mb: float) -> ASGIApp:
    """Refuse large uploads before storing them, and bar the page from other hosts."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        responder = app
        if scope.get("method") == "POST":
            headers = Headers(scope=scope)
            size = float(headers.get("content-length", "inf"))
            if size > max_upload_mb * 1e6 or "transfer-encoding" in headers:
                responder = PlainTextResponse(too_large(max_upload_mb), status_code=413)
        await responder(scope, receive, send_with_policy)

    return guard


def too_large(max_upload_mb: float) -> str:
    """The message for a file over the limit."""
    return (
        f"The file is larger than {max_upload_mb:g} MB. Compress it with gzip, or start the app "
        "with a higher --max-upload."
    )
