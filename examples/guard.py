"""Checkrein for a Python agent, on the standard library. Copy this file.

    rein = Checkrein()

    @rein.guard("search")
    def search(query): ...

It checks each call, waits for an approval and reports the result. It does not listen for stops: a stop refuses the
next call, and a running tool goes on.
"""

import functools
import http.client
import inspect
import json
import os
import time
import urllib.error
import urllib.request
import uuid

START = "mutation($name: String) { startSession(externalId: $name) { id } }"
CHECK = """mutation($input: CheckInput!) { check(input: $input) {
  id outcome reasons { code message } retryAt approval { id } } }"""
APPROVAL = "query($id: ID!) { node(id: $id) { ... on Approval { status } } }"
PENDING = "{ viewer { agent { onboarding { pending { id name content version: number } } } } }"
ACKNOWLEDGE = "mutation($ids: [ID!]!) { acknowledgePolicies(versionIds: $ids) { status } }"
REPORT = "mutation($input: ReportResultInput!) { reportResult(input: $input) { id } }"


class Refusal(Exception):
    """A call that may not run. Its text is written for the model."""

    def __init__(self, outcome, codes, message, retry_at=None):
        super().__init__(message)
        self.outcome, self.codes, self.retry_at = outcome, codes, retry_at


class Checkrein:
    def __init__(self, url=None, key=None, session=None, on_held=None, on_policies=None):
        url = url or os.environ.get("CHECKREIN_URL") or "http://127.0.0.1:4000"
        self._url = url.rstrip("/").removesuffix("/graphql") + "/graphql"
        self._key = key or os.environ.get("CHECKREIN_KEY")
        if not self._key:
            raise ValueError("Set CHECKREIN_KEY to an agent's key, or pass `key`.")
        self._name, self._session, self._on_held = session or str(uuid.uuid4()), None, on_held
        self._on_policies = on_policies

    def guard(self, name):
        """Guards a plain function whose named arguments are JSON values."""

        def wrap(tool):
            if inspect.iscoroutinefunction(tool) or inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
                raise TypeError("Only a plain function can be guarded.")
            signature = inspect.signature(tool)
            if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in signature.parameters.values()):
                raise TypeError("Each parameter of a guarded function must have a name that callers can use.")

            @functools.wraps(tool)
            def guarded(*args, **kwargs):
                bound = signature.bind(*args, **kwargs)
                bound.apply_defaults()
                # A copy, so that what runs is what was checked.
                arguments = json.loads(json.dumps(bound.arguments, allow_nan=False))
                decision, status = self._admit(name, arguments), "UNKNOWN"
                try:
                    result = tool(**arguments)
                    status = "SUCCEEDED"
                    return result
                except Exception:
                    status = "FAILED"
                    raise
                finally:
                    try:
                        self._request(REPORT, input={"decisionId": decision, "status": status})
                    except Refusal:
                        pass  # The tool has run, and its caller needs the result.

            return guarded

        return wrap

    def _admit(self, tool, arguments):
        self._session = self._session or self._request(START, name=self._name)["id"]
        call = {"sessionId": self._session, "tool": tool, "arguments": arguments}
        rounds = 3 if self._on_policies else 0
        while True:
            decision = self._request(CHECK, input={**call, "requestId": str(uuid.uuid4())})
            outcome, reasons = decision["outcome"], decision["reasons"]
            if outcome == "ALLOW":
                return decision["id"]
            if rounds and any(reason["code"] == "NOT_ONBOARDED" for reason in reasons):
                rounds -= 1
                self._onboard()
                continue
            if outcome != "ASK":
                message = " ".join(reason["message"] for reason in reasons)
                raise Refusal(outcome, [reason["code"] for reason in reasons], message, decision["retryAt"])
            self._await(decision["approval"]["id"])

    def _onboard(self):
        pending = self._request(PENDING)["agent"]["onboarding"]["pending"]
        if not pending:
            return
        ids = [policy.pop("id") for policy in pending]
        self._on_policies(pending)
        try:
            self._request(ACKNOWLEDGE, ids=ids)
        except Refusal as refusal:
            if refusal.codes != ["CONFLICT"]:  # After an edit, the next round has the new text.
                raise

    def _await(self, approval):
        if self._on_held:
            self._on_held(approval)
        while (status := self._request(APPROVAL, id=approval)["status"]) == "PENDING":
            time.sleep(0.5)
        if status == "EXPIRED":
            raise Refusal("EXPIRED", ["APPROVAL_EXPIRED"], "The approval ran out of time; you may ask again.")

    def _request(self, query, **variables):
        """The value of the one root field. Every operation here is safe to repeat."""
        body = json.dumps({"query": query, "variables": variables}).encode()
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._key}"}
        for delay in (0, 0.25):
            time.sleep(delay)
            try:
                try:
                    response = urllib.request.urlopen(urllib.request.Request(self._url, body, headers), timeout=5)
                except urllib.error.HTTPError as refused:
                    response = refused
                with response:
                    answer = json.load(response)
            except (OSError, ValueError, http.client.HTTPException):
                continue
            if answer.get("data") and not answer.get("errors"):
                return next(iter(answer["data"].values()))
            error = (answer.get("errors") or [{}])[0]
            code = error.get("extensions", {}).get("code", "UNAVAILABLE")
            if code != "UNAVAILABLE":
                raise Refusal("PAUSED" if code == "PAUSED" else "DENY", [code], error["message"])
        raise Refusal("UNAVAILABLE", ["UNREACHABLE"], "Checkrein cannot be reached, so no tool may run; try again later.")
