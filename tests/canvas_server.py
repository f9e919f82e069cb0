"""A Canvas course on a loopback port, and a file store on another, written from Canvas's documentation and source."""

import email
import html
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "7~loopbackOnlyToken0123456789"
COURSE = "/api/v1/courses/31"
ASSIGNMENT = f"{COURSE}/assignments/5512"
PAGE = 2
FORBIDDEN = 403, {"status": "unauthorized", "errors": [{"message": "user not authorized"}]}, {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.route, self.query = url.path, parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_form = self.headers.get("Content-Type") == "application/x-www-form-urlencoded"
        self.form = parse_qs(self.body.decode()) if is_form else {}
        self.server.seen.append(self)
        reply = self.server.answer(self)
        if reply is None:
            return
        status, body, headers = reply
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_POST = do_GET

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """`seen` has every request."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url, self.seen = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Store(Server):
    def __init__(self):
        self.files, self.tickets = {}, {}
        # Amazon's store redirects to Canvas, which must then be asked. Canvas's own store answers 201.
        self.redirects = True
        super().__init__()

    def take_upload(self, request):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + request.body).get_payload()
        *fields, (last, content) = [
            (part.get_param("name", header="Content-Disposition"), part.get_payload(decode=True)) for part in parts
        ]
        file, signed, location = self.tickets[request.route]
        if last != "file" or {key: value.decode() for key, value in fields} != signed or len(content) != file["size"]:
            return 403, b"the signature does not match", {}
        file["content"] = content.decode()
        if self.redirects:
            return 303, b"", {"Location": location}
        file["available"] = True
        return 201, file, {"Location": location}

    def answer(self, request):
        if request.command == "POST":
            return self.take_upload(request)
        return (200, self.files[request.route], {}) if request.route in self.files else (404, b"", {})


class Canvas(Server):
    def __init__(self, store, tls=None):
        self.store, self.users, self.submissions, self.faults = store, [], {}, []
        self.assignment = {"id": 5512, "name": "Homework 1", "points_possible": 20.0, "grading_type": "points"}
        self.late_policy, self.page_host = None, None
        self.groups, self.uploads, self.lists_groups = {}, {}, True
        super().__init__(tls)

    def enrol(self, user, name, login, active=True):
        """The Test Student and inactive students have submissions, but are not in the list of users."""
        last, first = name.split(", ")
        details = {"name": f"{first} {last}", "sortable_name": name, "sis_user_id": f"00{user}", "login_id": login}
        person = {"id": user, "email": None, **details}
        self.users += [person] * active
        self.submissions[user] = {"user_id": user, "user": person, "score": None, "submission_comments": []}

    def add_group(self, name, *members):
        self.assignment["group_category_id"] = 60
        self.groups[700 + len(self.groups)] = (name, members)

    def group_of(self, user):
        """The group's id and name, and its members. Without a group, a student is alone."""
        for number, (name, members) in self.groups.items():
            if user in members:
                return {"id": number, "name": name}, members
        return {"id": None, "name": None}, [user]

    def hand_in(self, user, name, content, at="2026-02-03T10:00:00Z", late=False):
        number = 880000 + len(self.store.files)
        self.store.files[f"/{number}"] = content
        file = {
            "id": number,
            "display_name": name,
            "size": len(content),
            "url": f"{self.url}/files/{number}?verifier=v",
        }
        group, members = self.group_of(user)
        for submission in map(self.submissions.get, members):
            attempt = submission.get("attempt", 0) + 1
            submission.update(submitted_at=at, late=late, attachments=[file], attempt=attempt, group=group)
        return file

    def fail(self, method, ending, reply, after_acting=False):
        """Gives this reply, or none, to the next such request."""
        self.faults.append((method, ending, reply, after_acting))

    def scores(self):
        return {user: submission["score"] for user, submission in self.submissions.items()}

    def comments(self, user):
        return [comment["comment"] for comment in self.submissions[user]["submission_comments"]]

    def puts(self):
        return [request for request in self.seen if request.command == "PUT"]

    def answer(self, request):
        if not request.headers.get("User-Agent", "").startswith("sealmark/"):
            return 403, b"a User-Agent is required", {}
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"errors": [{"message": "no such token"}]}, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}
        for fault in self.faults:
            method, ending, reply, after_acting = fault
            if request.command == method and request.route.endswith(ending):
                self.faults.remove(fault)
                if after_acting:
                    self.act(request)
                return reply
        return self.act(request)

    def act(self, request):
        route = request.route
        if route == f"{COURSE}/users":
            return self.page(request, self.users)
        if route == f"{COURSE}/late_policy" and self.late_policy:
            return 200, {"late_policy": self.late_policy}, {}
        if route == ASSIGNMENT:
            return 200, self.assignment, {}
        if route == f"{ASSIGNMENT}/submissions":
            return self.page(request, [self.shown(request, found) for found in self.submissions.values()])
        if route == "/api/v1/group_categories/60/groups":
            groups = [{"id": number, "name": name} for number, (name, _) in self.groups.items()]
            return self.page(request, groups) if self.lists_groups else FORBIDDEN
        if found := re.fullmatch(r"/api/v1/groups/(\d+)/users", route):
            return self.page(request, [self.submissions[user]["user"] for user in self.groups[int(found[1])][1]])
        if re.fullmatch(rf"{ASSIGNMENT}/submissions/\d+/comments/files", route):
            return self.start_upload(request)
        if found := re.fullmatch(r"/api/v1/files/(\d+)/create_success", route):
            self.uploads[found[1]]["available"] = True
            return 200, self.uploads[found[1]], {}
        if route.startswith("/files/"):
            return 302, b"", {"Location": self.store.url + route.removeprefix("/files")}
        if found := re.fullmatch(rf"{ASSIGNMENT}/submissions/(\d+)", route):
            submission = self.submissions[int(found[1])]
            if request.form and self.assignment.get("moderated_grading") and not self.assignment["grades_published"]:
                return FORBIDDEN
            self.grade(submission, {key: value for key, [value] in request.form.items()})
            return 200, self.shown(request, submission), {}
        return 404, {"errors": [{"message": "not found"}]}, {}

    def shown(self, request, submission):
        left_out = {"user", "group", "submission_comments"} - set(request.query.get("include[]", []))
        return {key: value for key, value in submission.items() if key not in left_out}

    def grade(self, submission, form):
        if "submission[posted_grade]" in form:
            assert re.fullmatch(r"\d+(\.\d+)?", form["submission[posted_grade]"])
            _, members = self.group_of(submission["user_id"])
            for graded in map(self.submissions.get, members):
                with_group = not self.assignment.get("grade_group_students_individually") and not graded.get("excused")
                if graded is submission or with_group:
                    graded["score"] = float(form["submission[posted_grade]"]) - graded.get("points_deducted", 0)
        if form.get("submission[excuse]") == "true":
            submission.update(excused=True, score=None)
        if "comment[text_comment]" in form:
            attempt = int(form["comment[attempt]"]) if "comment[attempt]" in form else None
            assert (attempt or 0) <= submission.get("attempt", 1)
            files = [self.uploads[form["comment[file_ids][]"]]] if "comment[file_ids][]" in form else []
            assert all(file["available"] for file in files)
            # Canvas cleans a comment as HTML, and gives back its text.
            text = html.unescape(re.sub(r"<[a-zA-Z/][^>]*>?", "", form["comment[text_comment]"]))
            comment = {"comment": text, "attempt": attempt, "attachments": files}
            submission["submission_comments"].append({"id": len(self.seen), **comment})

    def start_upload(self, request):
        number = 990000 + len(self.uploads)
        file = {"id": number, "display_name": request.form["name"][0], "size": int(request.form["size"][0])}
        self.uploads[str(number)] = file
        signed = {"key": f"attachments/{number}", "Policy": "c2lnbmVk"}
        self.store.tickets[f"/{number}"] = (file, signed, f"{self.url}/api/v1/files/{number}/create_success?uuid=u")
        return 200, {"upload_url": f"{self.store.url}/{number}", "upload_params": signed}, {}

    def page(self, request, things):
        start = int(request.query.get("bookmark", ["0"])[0])
        includes = "".join(f"&include%5B%5D={name}" for name in request.query.get("include[]", []))
        links = [f'<{self.url}{request.path}>; rel="current"']
        if start + PAGE < len(things):
            links.append(f'<{self.page_host or self.url}{request.route}?bookmark={start + PAGE}{includes}>; rel="next"')
        return 200, things[start : start + PAGE], {"link": ",".join(links)}
