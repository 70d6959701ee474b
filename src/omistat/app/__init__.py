"""The web app, for people who do not write code. Shiny is imported when it starts."""

from typing import Any

from omistat_containers.errors import check_number, optional_import

MAX_UPLOAD_MB = 200


def create_app(max_upload: float = MAX_UPLOAD_MB) -> Any:
    """The app as an ASGI application; `max_upload` is the limit for each file in megabytes."""
    check_number("max_upload", max_upload, 0, exclusive=True)
    shiny = optional_import("shiny", extra="app", purpose="The app")
    from omistat.app.page import page
    from omistat.app.server import server
    from omistat.app.uploads import guarded

    app = shiny.App(page(max_upload), server)
    app.sanitize_errors = True
    return guarded(app, max_upload)
