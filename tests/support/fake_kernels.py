"""The fake Kaggle server with the kernel service, and a way to run a built kernel locally."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

from tests.support.fake_kaggle import USER, FakeKaggleHandler, FakeKaggleServer, create_error_response

# Hides the libraries that Kaggle's image may lack. Keras itself needs rich.
RUN_WITHOUT_OPTIONAL_LIBRARIES = """
import runpy, sys
sys.modules.update(dict.fromkeys(["filelock", "typer", "matplotlib", "jinja2", "kaggle", "mlxtend"]))
runpy.run_path(sys.argv[1], run_name="__main__")
assert "kaggle-digits-" in sys.modules["kaggle_digits"].__file__, "The installed package ran, not the embedded one."
"""


def execute_kernel(script_path, working_directory, data_directory):
    """Run a kernel's script in `working_directory`, and return the completed process."""
    working_directory.mkdir(exist_ok=True)
    environ = os.environ | {"KAGGLE_DIGITS_INPUT": str(data_directory)}
    command = [sys.executable, "-c", RUN_WITHOUT_OPTIONAL_LIBRARIES, script_path]
    return subprocess.run(command, cwd=working_directory, env=environ, capture_output=True, text=True, timeout=200)


class FakeKernelServer(FakeKaggleServer):
    """A session is a tuple of the final status, the output files' content by name, and the log.

    Attributes:
        pushes: The body of each push request.
        sessions: For each USER/SLUG, the session of each version.
        run_kernel: Takes the pushed code, and returns its session.
        pending_statuses: The answers to the next status requests, before the session's final status.
        push_response: Fields that are added to the response to a push. With `error`, no kernel starts.
        download_hangs: Whether a request for an output file gets no response.
    """

    def __init__(self):
        super().__init__(b"", {})
        self.RequestHandlerClass = KernelOutputHandler
        self.pushes = []
        self.sessions = {}
        self.run_kernel = lambda code: ("COMPLETE", {}, "")
        self.pending_statuses = []
        self.push_response = {}
        self.download_hangs = False

    def handle_api_call(self, call, request):
        if call == "SaveKernel":
            return self._save_kernel(request)
        if call not in ("GetKernelSessionStatus", "ListKernelSessionOutput"):
            return super().handle_api_call(call, request)
        name = f"{request['userName']}/{request['kernelSlug']}"
        if name not in self.sessions:
            return create_error_response(403, "Permission 'kernels.get' was denied")
        version_label = request.get("versionLabel")
        version_index = int(version_label.removeprefix("v")) - 1 if version_label else -1
        status, output_files, log = self.sessions[name][version_index]
        if call == "GetKernelSessionStatus":
            return 200, self._get_status(status)
        return 200, self._list_output(output_files, log, int(request.get("pageToken") or 0))

    def _save_kernel(self, request):
        self.pushes.append(request)
        name = request["slug"]
        if not name.startswith(f"{USER}/"):
            return create_error_response(403, "Permission denied")
        if "error" in self.push_response:
            return 200, self.push_response
        self.sessions.setdefault(name, []).append(self.run_kernel(request["text"]))
        return 200, {
            "ref": f"/code/{name}",
            "url": f"https://www.kaggle.com/code/{name}",
            "versionNumber": len(self.sessions[name]),
            **self.push_response,
        }

    def _get_status(self, final_status):
        if self.pending_statuses:
            return {"status": self.pending_statuses.pop(0)}
        if final_status == "ERROR":
            return {"status": final_status, "failureMessage": "Your notebook failed"}
        return {"status": final_status}

    def _list_output(self, output_files, log, page_index):
        """Return a page of at most one file, so that the client must follow the page tokens."""
        listed_files = []
        if page_index < len(output_files):
            file_name = list(output_files)[page_index]
            token = f"output-{len(self.blobs)}"
            self.blobs[token] = output_files[file_name]
            listed_files.append({"fileName": file_name, "url": f"http://localhost/{token}/Output"})
        events = [{"stream_name": "stdout", "data": line} for line in log.splitlines(keepends=True)]
        next_page_token = str(page_index + 1) if page_index + 1 < len(output_files) else ""
        return {"files": listed_files, "log": json.dumps(events), "nextPageToken": next_page_token}


class KernelOutputHandler(FakeKaggleHandler):
    def do_GET(self):
        if self.server.download_hangs:
            self._close_without_response(hang=True)
            return
        token = urlsplit(self.path).path.split("/")[-2]
        content = self.server.blobs[token]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
