"""What the Gemini API is known to refuse, in the words that its users have reported."""

from itertools import pairwise


def _count(content, kind):
    return sum(kind in part for part in content["parts"])


def errors(body):
    """The fields of each error that the request earns. The service names the first."""
    nothing = {"role": "", "parts": []}
    if not all(content["parts"] for content in body["contents"]):
        yield {"message": "contents.parts must not be empty."}
    for before, content in pairwise([nothing, *body["contents"], nothing]):
        if _count(before, "functionCall") != _count(content, "functionResponse"):
            yield {
                "message": "Please ensure that the number of function response parts is equal to "
                "the number of function call parts of the function call turn."
            }
        if _count(content, "functionCall") and before["role"] != "user":
            yield {
                "message": "Please ensure that function call turn comes immediately after a user "
                "turn or after a function response turn."
            }
