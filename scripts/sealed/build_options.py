"""Print the buildah options, one a line, that let a build reach this machine's pip and hub.

Usage: python build_options.py FILE. The build's pip.conf is written to FILE. It is mounted
rather than copied, so that no index address or password ends up in an image.
"""

import ast
import os
import ssl
import subprocess
import sys
from pathlib import Path

SOURCES = ("index-url", "extra-index-url", "find-links", "no-index")
CONNECTION = ("cert", "client-cert", "trusted-host", "proxy", "timeout", "default-timeout")
HUB = ("HF_ENDPOINT", "HF_HUB_DISABLE_XET")
SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")


def host_settings() -> dict[str, str]:
    command = [sys.executable, "-m", "pip", "config", "list"]
    lines = subprocess.check_output(command, text=True).splitlines()
    listed = dict(line.split("=", 1) for line in lines)
    return {
        name: " ".join(ast.literal_eval(listed[f"{section}.{name}"]).split())
        for section in ("global", "install", ":env:")
        for name in SOURCES + CONNECTION
        if f"{section}.{name}" in listed
    }


def local_paths(settings: dict[str, str]) -> set[Path]:
    paths = set()
    for name, value in settings.items():
        for word in value.split():
            path = Path(word.removeprefix("file://"))
            if path.is_absolute() and path.exists():
                # An index on disk links to files that lie beside it.
                paths.add(path.parent if name.endswith("index-url") else path)
    return paths


def main(config: Path) -> None:
    settings = host_settings()
    # A mirror's certificate is often trusted by the machine alone.
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    if bundle:
        settings.setdefault("cert", bundle)
    config.touch(mode=0o600)
    config.write_text("[global]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
    print(f"--volume={config}:/etc/pip.conf:ro")
    for path in sorted(local_paths(settings)):
        print(f"--volume={path}:{path}:ro")
    if bundle and SYSTEM_BUNDLE not in local_paths(settings):
        print(f"--volume={bundle}:{SYSTEM_BUNDLE}:ro")
    for name in HUB:
        if name in os.environ:
            print(f"--build-arg={name}={os.environ[name]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
