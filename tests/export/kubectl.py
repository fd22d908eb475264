"""A stand-in for kubectl, on a state directory. It runs the command for the pod on this machine."""

import json
import os
import sqlite3
import subprocess
import sys

state, fault = os.environ["CLUSTER_STATE"], os.environ.get("CLUSTER_FAULT")
namespace, context, *arguments = sys.argv[1:]
if (namespace, context) != ("--namespace=errata", "--context=test"):
    sys.exit("error: context was not found for specified context")

match arguments:
    case ["config", "view", "--output", "json"]:
        print(json.dumps({"contexts": [{"name": "test", "context": {}}]}))
    case ["get", "pods", "--selector", _, "--output", "json", *_]:
        pods = [
            {"metadata": {"name": "old", "deletionTimestamp": "x"}, "status": {"phase": "Running"}},
            {"metadata": {"name": "operator-0"}, "status": {"phase": "Running"}},
        ]
        print(json.dumps({"items": pods[: 1 if fault == "down" else 2]}))
    case ["get", kinds, "--output", "json", *_]:
        rows = sqlite3.connect(f"{state}/resources.db").execute("SELECT * FROM resources")
        items = [json.loads(row) for kind, _, row in rows if f"{kind.lower()}s.errata.dev" in kinds]
        print(json.dumps({"items": items}))
    case ["exec", "operator-0", "--container", "operator", "--", "python", *inside]:
        command = [f"{state}/store" if each == "/store" else each for each in inside]
        pod = subprocess.run([sys.executable, *command], stdout=subprocess.PIPE)
        stream = pod.stdout
        if "bases" in inside and fault:
            stream = stream[:-1] + (b"" if fault == "cut" else bytes([stream[-1] ^ 1]))
        sys.stdout.buffer.write(stream)
        sys.exit(pod.returncode)
    case _:
        sys.exit(f"error: unknown command {arguments}")
