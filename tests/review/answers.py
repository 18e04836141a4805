"""A reviewer's answer, as each engine's model gives it."""

import json

from tests.support.model import Step

REVIEW = "Review the change."
MEND = "reviewed the change and reports"


def finding(text, severity="high", path="b.txt", line=1):
    return {"path": path, "line": line, "severity": severity, "text": text}


def opinion(provider, summary, *findings):
    answer = {"summary": summary, "findings": list(findings)}
    if provider == "claude":
        return Step(tools=[("StructuredOutput", answer)])
    return Step(json.dumps(answer))
