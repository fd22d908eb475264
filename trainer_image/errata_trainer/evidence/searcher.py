"""A program that puts one query to ddgs, and prints a line of JSON as each service answers.

It is a process of its own because ddgs has no deadline, and Python waits at exit for its threads.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed

from ddgs import DDGS
from ddgs.engines import ENGINES

_REQUEST_SECONDS, _MOST_RESULTS, _LONGEST_FIELD = 10, 10, 10_000


def _ask(query: str, region: str, backend: str) -> dict[str, object]:
    # Given a name that it does not know, ddgs would send the query to every service.
    if backend not in ENGINES["text"]:
        return {"backend": backend, "error": "ddgs does not have this service."}
    try:
        results = DDGS(timeout=_REQUEST_SECONDS).text(
            query, region=region, backend=backend, max_results=_MOST_RESULTS
        )
    except Exception as error:
        return {"backend": backend, "error": str(error) or type(error).__name__}
    bounded = [{key: text[:_LONGEST_FIELD] for key, text in result.items()} for result in results]
    return {"backend": backend, "results": bounded}


def main() -> None:
    query, region, backends = json.load(sys.stdin)
    # One call for each, because ddgs hides the failure of one service among several.
    with ThreadPoolExecutor(len(backends)) as pool:
        for asked in as_completed(
            [pool.submit(_ask, query, region, backend) for backend in backends]
        ):
            print(json.dumps(asked.result()), flush=True)


if __name__ == "__main__":
    main()
