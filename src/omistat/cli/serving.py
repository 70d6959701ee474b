"""`omistat app`."""

import argparse
import contextlib
import ipaddress
import socket
import threading
import webbrowser

from omistat.app import MAX_UPLOAD_MB, create_app
from omistat.cli import terminal
from omistat.cli.running import Options
from omistat_containers.errors import InputError, check_number


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the app's options."""
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="The address to listen on. (default: %(default)s)")
    add(
        "--port",
        type=int,
        default=8000,
        metavar="N",
        help="The port; 0 takes a free one. (default: %(default)s)",
    )
    add(
        "--max-upload",
        type=float,
        default=MAX_UPLOAD_MB,
        metavar="MB",
        help="The largest file to accept. (default: %(default)s)",
    )
    add("--no-browser", action="store_true", help="Do not open the page in a browser.")


def run(options: Options) -> None:
    """Serve the app until Ctrl-C."""
    host, port = options["host"], options["port"]
    check_number("port", port, 0, 65535, whole=True)
    app = create_app(options["max_upload"])
    import uvicorn

    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from error
    with listener, contextlib.suppress(KeyboardInterrupt):
        number, port = listener.getsockname()
        if not ipaddress.ip_address(number).is_loopback:
            terminal.show_warnings(["The app has no login: anyone who can reach it can use it."])
        address = f"http://{host}:{port}"
        print(f"The app is at {address} (Ctrl-C stops it)", flush=True)
        if not options["no_browser"]:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
