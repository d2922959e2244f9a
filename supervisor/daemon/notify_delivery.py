"""One delivery for notify.py, in a process of its own: a POST, or a run of the user's command."""

from __future__ import annotations

import json
import os
import signal
from typing import Any, NoReturn

import relight
from relight.state import events, files
from relight.state.command import run_command
from relight.state.env_file import read_env_file
from relight.state.errors import RelightError, explain
from relight.state.project import Project
from relight.state.redact import redact


def main() -> None:
    task = json.loads(os.environ.pop("RELIGHT_DELIVERY"))
    project = Project(task["root"])
    try:
        for path in task["env_files"]:
            os.environ.update(read_env_file(project.path(path), os.environ))
        if "url" in task:
            problem = _push(os.path.expandvars(task["url"]), task["body"], task["timeout"])
        else:
            problem = _run(project, task["command"], task["env"], task["timeout"])
    except (RelightError, OSError) as error:
        problem = f"could not start: {explain(error)}"
    if "url" in task:
        _report_push(project, problem)
    elif problem:
        events.record(project, events.event("trouble", f"the [notify] command {problem}"))


def _push(url: str, body: dict[str, Any], timeout: float) -> str | None:
    """POST the heartbeat. Returns what went wrong, without the URL, which may be a secret."""
    from base64 import b64encode
    from http.client import HTTPException
    from urllib.error import HTTPError, URLError
    from urllib.parse import quote, unquote, urlsplit
    from urllib.request import Request, urlopen

    if not url.lower().startswith(("http://", "https://")) or "${" in url:
        return "its variable is not set, or holds no http or https URL"

    def give_up(*_: object) -> NoReturn:
        raise TimeoutError(f"no answer in {timeout:g} s")

    # A socket's timeout starts anew with every byte that a slow server sends.
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        headers = {"Content-Type": "application/json", "User-Agent": f"relight/{relight.__version__}"}
        path, query = (quote(part, safe="%/:=&?~+!$,;'@()*[]") for part in (parts.path, parts.query))
        address = parts._replace(netloc=host, path=path, query=query).geturl()
        request = Request(address, json.dumps(body).encode(), headers)
        if login:
            request.add_unredirected_header(
                "Authorization", f"Basic {b64encode(unquote(login).encode()).decode()}"
            )
        urlopen(request).close()
    except HTTPError as error:
        return f"the server answered {error.code}"
    except URLError as error:
        return str(error.reason)
    except OSError as error:
        return explain(error)
    except (HTTPException, ValueError) as error:
        return type(error).__name__  # Its message may quote the URL.
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return None


def _report_push(project: Project, problem: str | None) -> None:
    """One event for an outage, however many pushes it swallows."""
    marker = os.path.join(project.make_local(), "push-failing")
    if problem is None:
        files.remove(marker)
    elif not os.path.exists(marker):
        files.write_atomic(marker, b"", durable=False)
        events.record(
            project, events.event("trouble", f"the heartbeat did not reach [notify] url: {problem}")
        )


def _run(project: Project, command: str | list[str], variables: dict[str, str], timeout: float) -> str | None:
    """Run the command. The news reaches it as variables, so no log line can become shell syntax."""
    variables = {key: redact(value) for key, value in variables.items()}
    code, output, _ = run_command(project, command, timeout, variables=variables)
    if code is None:
        return f"was stopped after {timeout:g} s"
    if code == 0:
        return None
    last = redact(output).strip().rpartition("\n")[2][:300]
    return f"exited with {code}" + (f": {last}" if last else "")
