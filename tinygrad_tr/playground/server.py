"""The playground's server. It answers this computer alone, and touches no file of the user's."""

import contextlib
import itertools
import socket
import threading
import weakref
from collections.abc import Iterator

import flask
from flask.typing import ResponseReturnValue
from werkzeug.serving import WSGIRequestHandler, make_server

from ..locales import LANGUAGES, current_language, language, mistake, say
from ..text import heartbeat
from ..training import Diverged
from ..viz.pages import fill
from .form import Form, Mistaken
from .formula import Slope
from .lesson import Lesson
from .plane import Plane
from .survey import Survey

HOST = "127.0.0.1"
TABS: dict[str, type[Lesson]] = {tab.name: tab for tab in (Survey, Slope, Plane)}
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


class Superseded(Exception):
    """The page has asked for something else since."""


class Turns:
    """The requests of one open page. One works at a time, and gives way to a newer one."""

    def __init__(self) -> None:
        self.newest, self.working = 0, threading.Lock()

    @contextlib.contextmanager
    def taking(self, turn: int) -> Iterator[None]:
        def give_way() -> None:
            if turn < self.newest:
                raise Superseded

        self.newest = max(self.newest, turn)
        with self.working:
            token = heartbeat.set(give_way)
            try:
                give_way()
                yield
            finally:
                heartbeat.reset(token)


def create_app(usual: str) -> flask.Flask:
    """The pages, in the `usual` language unless their address names another."""
    app, request = flask.Flask(__name__, static_folder=None), flask.request
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    pages, numbers = weakref.WeakValueDictionary[str, Turns](), itertools.count()
    tab = f"<any({', '.join(TABS)}):tab>"

    def speaking() -> contextlib.AbstractContextManager[None]:
        return language(code if (code := request.args.get("lang")) in LANGUAGES else usual)

    @app.before_request
    def refuse_other_sites() -> ResponseReturnValue | None:
        ours = request.host_url.rstrip("/")
        site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin", ours)
        if site in (None, "none", "same-origin") and origin == ours:
            return None
        with speaking():
            return flask.Response(say("other_site"), 403, mimetype="text/plain")

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers.update({"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"})
        return response

    @app.get("/")
    def home() -> ResponseReturnValue:
        return flask.redirect(f"/survey?{request.query_string.decode('latin-1')}".rstrip("?"))

    @app.get(f"/{tab}")
    def shell(tab: str) -> str:
        with speaking():
            lesson = TABS[tab].read(form := Form(request.args))
            fields = {"lesson": lesson, "form": form, "tabs": TABS, "page": next(numbers)}
            return fill("live.html", __package__, **fields, languages=LANGUAGES)

    @app.get(f"/{tab}/<part>")
    def part(tab: str, part: str) -> ResponseReturnValue:
        if part not in (*TABS[tab].parts, "saved"):
            flask.abort(404)
        turns = pages.setdefault(request.headers.get("Page", f"-{next(numbers)}"), Turns())
        try:
            with speaking(), turns.taking(request.headers.get("Turn", 0, type=int)):
                return _answer(TABS[tab], Form(request.args), part)
        except Superseded:
            return {}

    return app


def _answer(tab: type[Lesson], form: Form, part: str) -> dict[str, object]:
    """A part, or the messages that say why there is none."""
    try:
        lesson = tab.read(form)
        form.check()
        html = lesson.page().source if part == "saved" else lesson.part(part)
    except Mistaken as error:
        answer: dict[str, object] = {"problems": error.problems}
    except Diverged as error:
        answer = {"problems": {"lr": say("descent_diverged", step=error.step)}}
    else:
        answer = {"problems": {}, "html": html, "address": form.address()}
    if part == tab.parts[0] and not form.problems:
        answer["controls"] = fill("controls.html", __package__, form=form)
    return answer


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A slider makes dozens of requests a second."""


class Playground:
    """A server on `port` of the loopback address, or on a free one."""

    def __init__(self, port: int = 0) -> None:
        try:  # werkzeug would print its own message, and exit
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise mistake("port_unusable", port=port, reason=error.strerror) from None
        with listener:
            app = create_app(current_language())
            self.server = make_server(
                HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
            )
            self.address = f"http://{HOST}:{listener.getsockname()[1]}/"

    def serve(self) -> None:
        """Until Ctrl-C."""
        self.server.serve_forever()
